//! A schema as a graph of subschemas, with references followed and the drafts' spellings unified.

use std::collections::{BTreeMap, HashMap, HashSet};

use jsonschema::Draft;
use referencing::Resolver;
use serde_json::{Map, Value};

use super::{keywords, references};
use crate::compare::limits::{DEFINITIONS, IN_PLACE_DEPTH, SUBSCHEMAS};
use crate::compare::logic::{Formula, Formulas, Name, Term};

pub(super) type NodeId = usize;

const WRAPPERS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];
const ANNOTATIONS: [&str; 11] = [
    "$comment",
    "$defs",
    "$schema",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "readOnly",
    "title",
    "writeOnly",
];

#[derive(Default)]
pub(super) struct Node {
    /// The keywords that hold no subschema.
    pub assertions: Vec<Formula>,
    pub summary: keywords::Summary,
    /// Whether it is a `$ref`, or the target of one.
    pub is_definition: bool,
    /// Whether its one keyword of consequence is `$ref`, `allOf`, `anyOf` or `oneOf`.
    pub is_wrapper: bool,
    /// Includes the target of `$ref`.
    pub all_of: Vec<NodeId>,
    pub any_of: Vec<NodeId>,
    pub one_of: Vec<NodeId>,
    pub not: Option<NodeId>,
    pub condition: Option<NodeId>,
    pub then: Option<NodeId>,
    pub otherwise: Option<NodeId>,
    pub dependents: Vec<(Name, NodeId)>,
    pub properties: BTreeMap<Name, NodeId>,
    pub patterns: Vec<(Formula, NodeId)>,
    pub additional: Option<NodeId>,
    pub unevaluated: Option<NodeId>,
    pub names: Option<NodeId>,
    pub prefix: Vec<NodeId>,
    pub items: Option<NodeId>,
    pub contains: Option<Contains>,
}

#[derive(Clone, Copy)]
pub(super) struct Contains {
    pub node: NodeId,
    pub least: usize,
    pub most: Option<usize>,
}

impl Node {
    /// The subschemas that apply to the same value as this one.
    pub fn in_place(&self) -> impl Iterator<Item = NodeId> {
        let lists = self.all_of.iter().chain(&self.any_of).chain(&self.one_of);
        let singles = [self.not, self.condition, self.then, self.otherwise];
        let dependents = self.dependents.iter().map(|(_, node)| *node);
        lists
            .copied()
            .chain(singles.into_iter().flatten())
            .chain(dependents)
    }
}

/// The root is node 0.
pub(super) struct Graph(pub Vec<Node>);

impl Graph {
    pub fn read(
        formulas: &mut Formulas,
        root: &Resolver<'_>,
        draft: Draft,
    ) -> Result<Self, String> {
        let mut reader = Reader {
            formulas,
            ids: HashMap::new(),
            places: Vec::new(),
            targets: HashSet::from([0]),
        };
        let (schema, resolver, _) = root.lookup("#").map_err(describe)?.into_inner();

        reader.id(Place {
            schema,
            resolver,
            draft,
        });
        let mut nodes = Vec::new();
        while let Some(place) = reader.places.get(nodes.len()).cloned() {
            if nodes.len() == SUBSCHEMAS {
                return Err(format!("has more than {SUBSCHEMAS} subschemas; split it"));
            }
            nodes.push(reader.node(&place)?);
        }
        // The root is among the targets from the start.
        if reader.targets.len() > DEFINITIONS + 1 {
            return Err(format!(
                "refers to more than {DEFINITIONS} definitions; split it"
            ));
        }
        for target in reader.targets {
            nodes[target].is_definition = true;
        }
        let graph = Self(nodes);
        let mut heights = vec![None; graph.0.len()];
        for node in 0..graph.0.len() {
            graph.height(node, 0, &mut heights)?;
        }
        Ok(graph)
    }

    /// Refuses a schema that reaches itself without going into a property or an item.
    fn height(
        &self,
        id: NodeId,
        depth: usize,
        known: &mut [Option<usize>],
    ) -> Result<usize, String> {
        let mut height = known[id].unwrap_or(0);
        if depth + height > IN_PLACE_DEPTH {
            return Err(format!(
                "has a `$ref` that leads back to itself without going into a property or an item, \
                 or a chain of more than {IN_PLACE_DEPTH} references; break the chain"
            ));
        }
        if known[id].is_none() {
            for next in self.0[id].in_place() {
                height = height.max(1 + self.height(next, depth + 1, known)?);
            }
            known[id] = Some(height);
        }
        Ok(height)
    }
}

#[expect(clippy::needless_pass_by_value, reason = "made for `map_err`")]
fn describe(error: referencing::Error) -> String {
    references::describe(&error)
}

#[derive(Clone)]
struct Place<'r> {
    schema: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
}

impl<'r> Place<'r> {
    /// A keyword's value, if this draft knows the keyword.
    fn get(&self, keyword: &str) -> Option<&'r Value> {
        let since = match keyword {
            "contains" | "propertyNames" => Draft::Draft6,
            "if" | "then" | "else" => Draft::Draft7,
            "dependentSchemas" | "unevaluatedItems" | "unevaluatedProperties" => Draft::Draft201909,
            "minContains" | "maxContains" => Draft::Draft201909,
            "prefixItems" => Draft::Draft202012,
            _ => Draft::Draft4,
        };
        self.schema.get(keyword).filter(|_| self.draft >= since)
    }

    fn members(&self, keyword: &str) -> impl Iterator<Item = (&'r String, &'r Value)> + use<'r> {
        self.get(keyword)
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(Map::iter)
    }
}

struct Reader<'a, 'r> {
    formulas: &'a mut Formulas,
    ids: HashMap<*const Value, NodeId>,
    places: Vec<Place<'r>>,
    targets: HashSet<NodeId>,
}

impl<'r> Reader<'_, 'r> {
    fn id(&mut self, place: Place<'r>) -> NodeId {
        *self
            .ids
            .entry(std::ptr::from_ref(place.schema))
            .or_insert_with(|| {
                self.places.push(place);
                self.places.len() - 1
            })
    }

    fn child(&mut self, parent: &Place<'r>, schema: &'r Value) -> Result<NodeId, String> {
        let draft = parent.draft.detect(schema);
        let resolver = parent
            .resolver
            .in_subresource(draft.create_resource_ref(schema));
        Ok(self.id(Place {
            schema,
            resolver: resolver.map_err(describe)?,
            draft,
        }))
    }

    fn single(&mut self, place: &Place<'r>, keyword: &str) -> Result<Option<NodeId>, String> {
        place
            .get(keyword)
            .map(|schema| self.child(place, schema))
            .transpose()
    }

    fn list(&mut self, place: &Place<'r>, keyword: &str) -> Result<Vec<NodeId>, String> {
        let schemas = place
            .get(keyword)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        schemas.map(|schema| self.child(place, schema)).collect()
    }

    fn node(&mut self, place: &Place<'r>) -> Result<Node, String> {
        let mut node = Node::default();
        if let Some(reference) = place.get("$ref").and_then(Value::as_str) {
            let (schema, resolver, draft) = place
                .resolver
                .lookup(reference)
                .map_err(describe)?
                .into_inner();
            let target = self.id(Place {
                schema,
                resolver,
                draft: draft.detect(schema),
            });
            self.targets.insert(target);
            node.all_of.push(target);
            node.is_definition = true;
            if place.draft <= Draft::Draft7 {
                // These drafts ignore whatever stands beside a `$ref`.
                node.is_wrapper = true;
                return Ok(node);
            }
        }
        (node.assertions, node.summary) = keywords::read(self.formulas, place.schema, place.draft)?;
        node.all_of.extend(self.list(place, "allOf")?);
        node.any_of = self.list(place, "anyOf")?;
        node.one_of = self.list(place, "oneOf")?;
        node.not = self.single(place, "not")?;
        node.condition = self.single(place, "if")?;
        if node.condition.is_some() {
            node.then = self.single(place, "then")?;
            node.otherwise = self.single(place, "else")?;
        }
        self.object(place, &mut node)?;
        self.array(place, &mut node)?;
        let keywords = place.schema.as_object().into_iter().flat_map(Map::keys);
        let mut keywords = keywords.filter(|keyword| {
            !ANNOTATIONS.contains(&keyword.as_str()) && !keyword.starts_with("x-")
        });
        node.is_wrapper = keywords
            .next()
            .is_some_and(|only| WRAPPERS.contains(&only.as_str()))
            && keywords.next().is_none();
        Ok(node)
    }

    fn object(&mut self, place: &Place<'r>, node: &mut Node) -> Result<(), String> {
        for (name, schema) in place.members("properties") {
            node.properties
                .insert(name.as_str().into(), self.child(place, schema)?);
        }
        for (source, schema) in place.members("patternProperties") {
            node.patterns.push((
                keywords::pattern(self.formulas, source)?,
                self.child(place, schema)?,
            ));
        }
        for (name, schema) in place
            .members("dependencies")
            .chain(place.members("dependentSchemas"))
        {
            if !schema.is_array() {
                node.dependents
                    .push((name.as_str().into(), self.child(place, schema)?));
            }
        }
        node.additional = self.single(place, "additionalProperties")?;
        node.unevaluated = self.single(place, "unevaluatedProperties")?;
        node.names = self.single(place, "propertyNames")?;
        Ok(())
    }

    fn array(&mut self, place: &Place<'r>, node: &mut Node) -> Result<(), String> {
        let is_old_tuple = place.get("items").is_some_and(Value::is_array);
        let (prefix, rest) = if is_old_tuple {
            ("items", "additionalItems")
        } else {
            ("prefixItems", "items")
        };
        node.prefix = self.list(place, prefix)?;
        node.items = self.single(place, rest)?;
        node.contains = self.single(place, "contains")?.map(|node| Contains {
            node,
            least: place
                .get("minContains")
                .and_then(keywords::count)
                .unwrap_or(1),
            most: place.get("maxContains").and_then(keywords::count),
        });
        let mut unsupported = ["$dynamicRef", "$recursiveRef"]
            .map(|k| place.get(k).map(|_| k))
            .to_vec();
        if node.items.is_none() && place.get("unevaluatedItems").is_some() {
            if node.contains.is_none() && node.in_place().next().is_none() {
                node.items = self.single(place, "unevaluatedItems")?;
            } else {
                unsupported.push(Some("unevaluatedItems"));
            }
        }
        for keyword in unsupported.into_iter().flatten() {
            // No two uses are known to mean the same, so each gets an identity of its own.
            let identity = self.formulas.link();
            let reason = format!("`{keyword}` is not supported here").into();
            node.assertions
                .push(self.formulas.add(Term::Opaque { reason, identity }));
            node.summary.is_open = true;
        }
        Ok(())
    }
}
