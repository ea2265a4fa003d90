//! The rules that an event or a family must keep. Each is a function, and all of them run.

use syn::{Data, GenericParam, Type};

use crate::attr;
use crate::errors::Errors;
use crate::model::{Kind, Model, Role};
use crate::topic;

type Rule = fn(&Model, &mut Errors);

const EVENT_RULES: &[Rule] = &[
    has_variants,
    has_no_type_parameters,
    has_topic,
    topic_is_legal_and_names_aggregate,
    version_is_in_range,
    names_are_plain_text,
    aliases_are_distinct,
    keys_have_one_source,
    keys_are_complete,
    key_types_are_stable,
];

const FAMILY_RULES: &[Rule] = &[
    has_variants,
    has_no_type_parameters,
    family_leaves_settings_to_members,
    variants_hold_one_event,
];

pub fn check(model: &Model, errors: &mut Errors) {
    if let Data::Union(data) = &model.input.data {
        let message = "a union cannot be an event; use a struct or an enum";
        return errors.at(data.union_token, message);
    }
    let rules = match model.kind {
        Kind::Event => EVENT_RULES,
        Kind::Family => FAMILY_RULES,
    };
    for rule in rules {
        rule(model, errors);
    }
}

fn has_variants(model: &Model, errors: &mut Errors) {
    let name = &model.input.ident;
    if model.shapes.is_empty() {
        errors.at(name, format!("`{name}` has no variants; add at least one"));
    }
}

fn has_no_type_parameters(model: &Model, errors: &mut Errors) {
    for parameter in &model.input.generics.params {
        let name = match parameter {
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Const(parameter) => &parameter.ident,
            GenericParam::Lifetime(_) => continue,
        };
        errors.at(
            name,
            format!("parameter `{name}` would give one event type many payloads; use a concrete type, as only lifetimes can be generic"),
        );
    }
}

fn has_topic(model: &Model, errors: &mut Errors) {
    let name = &model.input.ident;
    let is_misplaced = match &model.input.data {
        Data::Struct(data) => data.fields.iter().any(|f| attr::has_topic(&f.attrs)),
        Data::Enum(data) => data.variants.iter().any(|v| attr::has_topic(&v.attrs)),
        Data::Union(_) => false,
    };
    if model.attrs.topic.is_none() && !is_misplaced {
        errors.at(
            name,
            format!(r#"event `{name}` has no topic; add #[topic = "context.aggregate.event"]"#),
        );
    }
}

fn topic_is_legal_and_names_aggregate(model: &Model, errors: &mut Errors) {
    let Some(literal) = attr::value(&model.attrs.topic) else {
        return;
    };
    let name = literal.value();
    let is_custom = model.attrs.custom_topic.is_some();
    let fault = if let Some(objection) = topic::kafka_objection(&name) {
        objection
    } else if !is_custom && !topic::is_conventional(&name) {
        r#"is not of the form `context.aggregate.event`; use lower-case segments, or keep an existing name with #[outbox(custom_topic, aggregate = "…")]"#.to_owned()
    } else if model.attrs.aggregate.is_none() && (is_custom || topic::aggregate(&name).is_none()) {
        r#"does not show which aggregate it is about, and a wrong guess would split the aggregate's order; name it with #[outbox(aggregate = "…")]"#.to_owned()
    } else {
        return;
    };
    errors.at(literal, format!("topic `{}` {fault}", name.escape_debug()));
}

fn version_is_in_range(model: &Model, errors: &mut Errors) {
    if model.version().is_some() {
        return;
    }
    let range = format!("use a number from 1 to {}", i32::MAX);
    if let Some(literal) = attr::value(&model.attrs.version) {
        errors.at(
            literal,
            format!("version {literal} is out of range; {range}"),
        );
    } else if let Some(literal) = attr::value(&model.attrs.topic) {
        let message = format!("the version at the end of this topic is out of range; {range}");
        errors.at(literal, message);
    }
}

/// These names go into Kafka headers, table rows and logs.
fn names_are_plain_text(model: &Model, errors: &mut Errors) {
    let attrs = &model.attrs;
    let names = (attr::value(&attrs.event_type).map(|name| ("event type", name)))
        .into_iter()
        .chain(attr::value(&attrs.aggregate).map(|name| ("aggregate", name)))
        .chain(attrs.aliases.iter().map(|name| ("alias", name)));
    for (what, literal) in names {
        let name = literal.value();
        if name.is_empty() {
            errors.at(literal, format!("the {what} is empty; give it a name"));
        } else if name.trim() != name || name.chars().any(char::is_control) {
            errors.at(
                literal,
                format!(
                    "{what} {name:?} holds a control character or a space at one end; remove it"
                ),
            );
        }
    }
}

fn aliases_are_distinct(model: &Model, errors: &mut Errors) {
    let mut names = vec![model.event_type()];
    for literal in &model.attrs.aliases {
        let alias = literal.value();
        if names.contains(&alias) {
            errors.at(
                literal,
                format!("alias {alias:?} is already a name of this event; remove it"),
            );
        }
        names.push(alias);
    }
}

fn keys_have_one_source(model: &Model, errors: &mut Errors) {
    for role in Role::ALL {
        if let Some(function) = model.function(role)
            && model.has_field_for(role)
        {
            let name = &function.name;
            errors.at(
                name,
                format!("`{name}` is both computed and marked on a field; remove one of the two"),
            );
        }
    }
}

fn keys_are_complete(model: &Model, errors: &mut Errors) {
    if model.attrs.has_misplaced_key {
        return;
    }
    for role in Role::ALL {
        let is_needed = matches!(role, Role::PartitionKey) || model.has_field_for(role);
        if !is_needed || model.function(role).is_some() {
            continue;
        }
        for shape in &model.shapes {
            if shape.marked(role).next().is_some() {
                continue;
            }
            let (what, name) = match shape.variant {
                Some(variant) => ("variant", &variant.ident),
                None => ("event", &model.input.ident),
            };
            let role = role.name();
            errors.at(
                name,
                format!("{what} `{name}` has no `{role}`; mark a field with #[{role}], or compute it with #[outbox({role} = function)]"),
            );
        }
    }
}

fn key_types_are_stable(model: &Model, errors: &mut Errors) {
    for field in model.key_fields().filter(|field| field.is_key()) {
        if let Some(objection) = objection_to_key(field.ty) {
            errors.at(field.ty, objection);
        }
    }
}

/// The `KeyPart` bound refuses these too, under any name; here the reason can be exact.
pub fn objection_to_key(ty: &Type) -> Option<&'static str> {
    match ty {
        Type::Reference(ty) => objection_to_key(&ty.elem),
        Type::Group(ty) => objection_to_key(&ty.elem),
        Type::Path(ty) => match ty.path.segments.last()?.ident.to_string().as_str() {
            "f32" | "f64" => Some(
                "a float cannot be a key, since equal amounts can differ as text (0.0 and -0.0) and would lose their order; use an integer, a string or a UUID",
            ),
            "Option" => Some(
                "an `Option` cannot be a key, since an event without a key has no order; make the field required, or compute a key that is always there",
            ),
            _ => None,
        },
        _ => None,
    }
}

fn family_leaves_settings_to_members(model: &Model, errors: &mut Errors) {
    let advice = "has no effect on a family; move it to the member's type, or add a #[topic] to make this enum one event";
    for name in &model.attrs.event_options {
        errors.at(name, format!("`{name}` {advice}"));
    }
    for field in model.key_fields() {
        for role in Role::ALL {
            if let Some(mark) = field.mark(role) {
                errors.at(mark.attr, format!("#[{}] {advice}", role.name()));
            }
        }
    }
}

fn variants_hold_one_event(model: &Model, errors: &mut Errors) {
    for shape in &model.shapes {
        if let (Some(variant), None) = (shape.variant, shape.member()) {
            let name = &variant.ident;
            errors.at(
                name,
                format!("variant `{name}` does not hold exactly one event; write `{name}(SomeEvent)`, or add a #[topic] to make this enum one event"),
            );
        }
    }
}
