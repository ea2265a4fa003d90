//! Builds an object with the properties that the facts call for.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::facts::Facts;
use super::{Outcome, Solver, first_found};
use crate::compare::logic::{Formula, Kind, Name, Term, Truth};

/// The properties picked so far, each with what its value must satisfy.
type Picked = BTreeMap<Name, Formula>;

impl Solver {
    pub(super) fn object(&mut self, facts: &Facts) -> Result<Outcome, Outcome> {
        let (least, most) = facts.sizes(&self.formulas);
        let required = facts.fields.iter().filter(|(_, field)| field.required);
        let required: Picked = required
            .map(|(name, _)| (name.clone(), facts.value_of(&mut self.formulas, name)))
            .collect();
        if least.max(required.len()) > most
            || required.values().any(|&value| value == Formula::FALSE)
            || required
                .values()
                .any(|&value| self.solve([value]).is_empty())
        {
            return Err(Outcome::Empty);
        }

        // A denied `Members` demands one property among its keys with some other value.
        let mut demands = Vec::new();
        for &atom in facts.atoms.iter().filter(|atom| !atom.is_positive()) {
            if let Term::Members { keys, value } = *self.formulas.term(atom) {
                let room = if required.len() == most {
                    self.formulas.names(required.keys())
                } else {
                    Formula::TRUE
                };
                let keys = self.formulas.all([keys, room]);
                if self.key(facts, &required, keys, !value).is_empty() {
                    return Err(Outcome::Empty);
                }
                demands.push((keys, !value));
            }
        }
        let mut picked = required;
        for (keys, value) in demands {
            // An earlier pick may be all that is in the way, so a failure here proves nothing.
            let key = self.key(facts, &picked, keys, value).value();
            let key = key.map_err(|failure| first_found([failure, self.doubt(Formula::TRUE)]))?;
            self.pick_key(facts, &mut picked, &key, value);
        }
        while picked.len() < least {
            let unused = !self.formulas.names(picked.keys());
            let key = self.key(facts, &picked, unused, Formula::TRUE).value()?;
            self.pick_key(facts, &mut picked, &key, Formula::TRUE);
        }

        let mut object = Map::new();
        let mut size = 0;
        for (name, value) in picked {
            let value = self.solve([value]).value();
            let value =
                value.map_err(|failure| first_found([failure, self.doubt(Formula::TRUE)]))?;
            object.insert(name.to_string(), self.nest(&value, &mut size)?);
        }
        Ok(Outcome::found(object))
    }

    fn pick_key(&mut self, facts: &Facts, picked: &mut Picked, key: &Rc<Value>, value: Formula) {
        let name = key.as_str().unwrap_or_default();
        let known = picked.get(name).copied();
        let known = known.unwrap_or_else(|| facts.value_of(&mut self.formulas, name));
        picked.insert(name.into(), self.formulas.all([known, value]));
    }

    /// A name among `keys` whose property can satisfy `value`.
    fn key(&mut self, facts: &Facts, picked: &Picked, keys: Formula, value: Formula) -> Outcome {
        let optional = facts
            .fields
            .keys()
            .filter(|name| !picked.contains_key(*name));
        let known: Vec<_> = picked.keys().chain(optional).collect();
        let named = first_found(known.iter().map(|&name| {
            let key = Value::from(&**name);
            let selected = self.formulas.holds(keys, &key);
            if selected == Truth::No {
                return Outcome::Empty;
            }
            let own = picked.get(name).copied();
            let own = own.unwrap_or_else(|| facts.value_of(&mut self.formulas, name));
            match self.solve([own, value]) {
                Outcome::Found(_) if selected == Truth::Yes => Outcome::found(key),
                Outcome::Found(_) => self.doubt(keys),
                failure => failure,
            }
        }));
        if let Outcome::Found(_) = named {
            return named;
        }
        let fresh = [
            self.formulas.kind(Kind::String),
            !self.formulas.names(known),
            keys,
        ];
        let fresh = self.formulas.all(fresh);
        first_found([named, self.fresh_key(&facts.members, fresh, value)])
    }

    /// Splits the unnamed keys by which of `members` apply to them, and tries each part.
    fn fresh_key(
        &mut self,
        members: &[(Formula, Formula)],
        keys: Formula,
        value: Formula,
    ) -> Outcome {
        let key = self.solve([keys]);
        if key.is_empty() || value == Formula::FALSE {
            return Outcome::Empty;
        }
        let Some((&(selected, constraint), rest)) = members.split_first() else {
            return match self.solve([value]) {
                Outcome::Found(_) => key,
                failure => failure,
            };
        };
        self.deeper(|solver| {
            let parts = [(!selected, Formula::TRUE), (selected, constraint)];
            first_found(parts.into_iter().map(|(part, constraint)| {
                let keys = solver.formulas.all([keys, part]);
                let value = solver.formulas.all([value, constraint]);
                solver.fresh_key(rest, keys, value)
            }))
        })
    }
}
