//! What a formula says about values of one kind.

use std::collections::HashSet;

use serde_json::Value;

use super::{Constants, Formula, Formulas, Kind, Name, Term};

impl Formulas {
    /// Simplifies a formula for a value known to be of `kind`.
    ///
    /// The result has no links and no terms about other kinds, except inside a container.
    pub fn restrict(&mut self, formula: Formula, kind: Kind) -> Formula {
        let positive = formula.positive();
        if let Some(&known) = self.restricted.get(&(positive, kind)) {
            return formula.signed(known);
        }
        self.spend(1);
        let result = match &*self.term(positive) {
            Term::All(parts) => {
                let parts = self.restrict_each(parts, kind);
                match self.factor_out_unions(&parts) {
                    Some(factored) => factored,
                    None => self.all_merging_constants(parts),
                }
            }
            Term::Several(parts) => {
                let parts = self.restrict_each(parts, kind);
                if self.are_distinct_variants(&parts) {
                    Formula::FALSE
                } else {
                    self.several(parts)
                }
            }
            Term::Link(slot) => self.restrict(self.links[*slot], kind),
            Term::Kinds(kinds) => kinds.contains(kind).into(),
            Term::Constants(values) => {
                let values = values.iter().filter(|value| Kind::of(value) == kind);
                if kind.is_container() {
                    let spelled: Vec<_> = values.map(|value| self.spell_out(value)).collect();
                    self.any(spelled)
                } else {
                    self.constants(values)
                }
            }
            term if term.constrains(kind) => positive,
            _ => Formula::TRUE,
        };
        self.restricted.insert((positive, kind), result);
        for signed in [positive, !positive] {
            let is_enum = matches!(*self.term(result), Term::Constants(_));
            if self.is_definition(signed) && (kind.is_container() || is_enum) {
                self.mark_definition(signed.signed(result));
            }
        }
        formula.signed(result)
    }

    fn restrict_each(&mut self, parts: &[Formula], kind: Kind) -> Vec<Formula> {
        parts
            .iter()
            .map(|&part| self.restrict(part, kind))
            .collect()
    }

    /// Moves a union that all branches of another contain out of them, so that the search opens it
    /// once. `denials` are the outer union's branches, negated, and so is the result.
    fn factor_out_unions(&mut self, denials: &[Formula]) -> Option<Formula> {
        let mut branches = denials
            .iter()
            .filter(|&&denial| denial != Formula::TRUE)
            .map(|&denial| !denial);
        let first = branches.next().filter(|first| first.is_positive())?;
        let mut shared = self.conjuncts(first);
        shared.retain(|&part| self.disjuncts(part).is_some());
        let mut parts = vec![self.conjuncts(first)];
        for branch in branches {
            if shared.is_empty() {
                return None;
            }
            let own = self.conjuncts(branch);
            shared.retain(|part| own.contains(part));
            parts.push(own);
        }
        if shared.is_empty() || parts.len() < 2 {
            return None;
        }
        let rests = parts
            .into_iter()
            .map(|own| self.all(own.into_iter().filter(|part| !shared.contains(part))));
        let rests: Vec<_> = rests.collect();
        shared.push(self.any(rests));
        Some(!self.all(shared))
    }

    /// schemars gives each documented variant a branch of its own; this makes them one list again.
    fn all_merging_constants(&mut self, mut parts: Vec<Formula>) -> Formula {
        let mut denied = Vec::new();
        parts.retain(|&part| match &*self.term(part) {
            Term::Constants(values) if !part.is_positive() => {
                denied.extend(values.iter().cloned());
                false
            }
            _ => true,
        });
        self.spend(denied.len());
        parts.push(!self.constants(&denied));
        self.all(parts)
    }

    /// Equality with a container, said member by member.
    fn spell_out(&mut self, value: &Value) -> Formula {
        let mut parts = Vec::new();
        let mut size = 0;
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let item = self.constants([item]);
            parts.push(self.add(Term::Item(index, item)));
            size += 1;
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            let member = self.constants([member]);
            parts.push(self.add(Term::Required(name.as_str().into())));
            parts.push(self.add(Term::Property(name.as_str().into(), member)));
            size += 1;
        }
        parts.push(self.add(Term::MinSize(Kind::of(value), size)));
        parts.push(self.add(Term::MaxSize(Kind::of(value), size)));
        self.all(parts)
    }

    /// Recognizes serde's tagged enums, to spare the search every pair of their variants.
    fn are_distinct_variants(&self, parts: &[Formula]) -> bool {
        let parts: Vec<_> = parts
            .iter()
            .copied()
            .filter(|&part| part != Formula::FALSE)
            .collect();
        let distinct = |labels: &dyn Fn(Formula) -> Option<Vec<Value>>| {
            let labels: Option<Vec<_>> = parts.iter().map(|&part| labels(part)).collect();
            let labels = labels.map(|labels| labels.concat());
            labels.is_some_and(|all| all.iter().collect::<Constants>().len() == all.len())
        };
        let tag = |part, field: &Name| self.tags(part).into_iter().find(|(name, _)| name == field);
        let fields = parts
            .first()
            .map(|&first| self.tags(first))
            .unwrap_or_default();
        distinct(&|part| self.listed_values(part))
            || distinct(&|part| Some(vec![(*self.sole_key(part)?).into()]))
            || fields
                .iter()
                .any(|(field, _)| distinct(&|part| Some(vec![tag(part, field)?.1])))
    }

    /// The required properties that can have only one value, like an internal or adjacent tag.
    pub fn tags(&self, object: Formula) -> Vec<(Name, Value)> {
        let terms = self.asserted_terms(object);
        let required: HashSet<_> = terms
            .iter()
            .filter_map(|term| required_name(term))
            .collect();
        let tags = terms.iter().filter_map(|term| match &**term {
            Term::Property(name, value) if required.contains(name) => {
                let [only] = self.listed_values(*value)?.try_into().ok()?;
                Some((name.clone(), only))
            }
            _ => None,
        });
        tags.collect()
    }

    /// The one property that an externally tagged variant must have and may have.
    pub fn sole_key(&self, object: Formula) -> Option<Name> {
        let terms = self.asserted_terms(object);
        let name = terms.iter().find_map(|term| required_name(term))?;
        let denies_the_rest = |term: &Term| match *term {
            Term::Members {
                keys,
                value: Formula::FALSE,
            } if !keys.is_positive() => {
                matches!(&*self.term(keys), Term::Constants(names)
                    if names.len() == 1 && names.contains(&(**name).into()))
            }
            _ => false,
        };
        terms
            .iter()
            .any(|term| denies_the_rest(term))
            .then(|| name.clone())
    }

    /// The terms among a formula's conjuncts that are not negated.
    pub fn asserted_terms(&self, formula: Formula) -> Vec<std::rc::Rc<Term>> {
        let parts = self.conjuncts(formula).into_iter();
        parts
            .filter(|part| part.is_positive())
            .map(|part| self.term(part))
            .collect()
    }
}

fn required_name(term: &Term) -> Option<&Name> {
    match term {
        Term::Required(name) => Some(name),
        _ => None,
    }
}
