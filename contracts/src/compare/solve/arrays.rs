//! Builds an array with the items that the facts call for.

use std::collections::BTreeMap;

use serde_json::Value;

use super::facts::Facts;
use super::{Outcome, Solver, first_found};
use crate::compare::limits::EXAMPLE_SIZE;
use crate::compare::logic::{Formula, Term};

/// At least `count` items from index `from` on must satisfy `value`.
struct Demand {
    from: usize,
    count: usize,
    value: Formula,
}

#[derive(Default)]
struct Array {
    least: usize,
    most: usize,
    /// What each item must satisfy. The last slot stands for all further items.
    slots: Vec<Formula>,
    demands: Vec<Demand>,
    /// Demands that must not be met.
    denials: Vec<Demand>,
    unique: Option<bool>,
}

impl Array {
    fn slot(&self, index: usize) -> Formula {
        self.slots[index.min(self.slots.len() - 1)]
    }

    /// The indexes from `from` on that are worth trying, given room for `extra` alike items.
    fn indexes(&self, from: usize, extra: usize) -> std::ops::Range<usize> {
        from..self
            .most
            .min(self.slots.len().max(from).saturating_add(extra))
    }
}

impl Solver {
    pub(super) fn array(&mut self, facts: &Facts) -> Result<Outcome, Outcome> {
        let array = self.gather(facts);
        if self.is_impossible(&array) {
            return Err(Outcome::Empty);
        }
        let wanted = array
            .demands
            .iter()
            .fold(0, |sum, demand| demand.count.saturating_add(sum));
        if array.least.max(wanted) > EXAMPLE_SIZE {
            return Err(Outcome::too_large());
        }
        let twins = if array.unique == Some(false) {
            Some(self.twins(&array)?)
        } else {
            None
        };
        let mut placed = BTreeMap::new();
        if let Some((first, second, value)) = twins {
            placed.extend([(first, value), (second, value)]);
        }
        for demand in &array.demands {
            self.place(&array, demand, wanted + 2, &mut placed)?;
        }

        let length = placed
            .keys()
            .last()
            .map_or(0, |last| last + 1)
            .max(array.least);
        let mut items = Vec::new();
        let mut size = 0;
        for index in 0..length {
            let demanded = placed.get(&index).copied().unwrap_or(Formula::TRUE);
            let used = if array.unique == Some(true) {
                &items[..]
            } else {
                &[]
            };
            self.formulas.spend(4 * used.len());
            let unused = !self.formulas.constants(used);
            let item = match self.solve([array.slot(index), demanded, unused]) {
                // Every item draws on the same values, and there are too few of them.
                Outcome::Empty if array.slots.len() == 1 && placed.is_empty() => Outcome::Empty,
                outcome => first_found([outcome, self.doubt(Formula::TRUE)]),
            };
            let item = item.value()?;
            items.push(self.nest(&item, &mut size)?);
        }
        Ok(Outcome::found(Value::Array(items)))
    }

    fn gather(&mut self, facts: &Facts) -> Array {
        let (least, most) = facts.sizes(&self.formulas);
        let mut array = Array {
            least,
            most,
            ..Array::default()
        };
        let mut spans = Vec::new();
        for &atom in &facts.atoms {
            match (&*self.formulas.term(atom), atom.is_positive()) {
                (&Term::Item(index, value), positive) => {
                    spans.push((index, Some(index), atom.signed(value)));
                    array.least = array.least.max(if positive { 0 } else { index + 1 });
                }
                (&Term::Items { from, value }, true) => spans.push((from, None, value)),
                (&Term::Items { from, value }, false) => {
                    array.demands.push(Demand {
                        from,
                        count: 1,
                        value: !value,
                    });
                }
                (&Term::Contains { count, value }, positive) => {
                    let list = if positive {
                        &mut array.demands
                    } else {
                        &mut array.denials
                    };
                    list.push(Demand {
                        from: 0,
                        count,
                        value,
                    });
                }
                (Term::Unique, positive) => array.unique = Some(positive),
                _ => {}
            }
        }
        let tail = spans
            .iter()
            .map(|&(from, last, _)| last.map_or(from, |last| last + 1))
            .max();
        let mut slots = vec![Vec::new(); tail.unwrap_or(0) + 1];
        for (from, last, value) in spans {
            let last = last.unwrap_or(slots.len() - 1);
            slots[from..=last]
                .iter_mut()
                .for_each(|slot| slot.push(value));
        }
        array.slots = slots
            .into_iter()
            .map(|parts| self.formulas.all(parts))
            .collect();
        if let Some(end) = array
            .indexes(0, 0)
            .find(|&index| self.solve([array.slot(index)]).is_empty())
        {
            array.most = end;
        }
        array
    }

    fn is_impossible(&mut self, array: &Array) -> bool {
        array.least > array.most
            || array.demands.iter().any(|demand| {
                let mut indexes = array.indexes(demand.from, 1);
                demand.count > array.most
                    || indexes.all(|index| self.solve([array.slot(index), demand.value]).is_empty())
                    || array.denials.iter().any(|denial| {
                        demand.count >= denial.count
                            && self.solve([demand.value, !denial.value]).is_empty()
                    })
            })
    }

    /// Two indexes that can hold the same item, and that item.
    fn twins(&mut self, array: &Array) -> Result<(usize, usize, Formula), Outcome> {
        let mut failure = Outcome::Empty;
        for second in array.indexes(1, 1) {
            for first in 0..second {
                if !self.formulas.spend(1) {
                    return Err(Outcome::out_of_steps());
                }
                match self.solve([array.slot(first), array.slot(second)]) {
                    Outcome::Found(item) => {
                        return Ok((first, second, self.formulas.constants([&*item])));
                    }
                    outcome => failure = first_found([failure, outcome]),
                }
            }
        }
        Err(failure)
    }

    /// Gives a demand the first indexes that can take it. A failure proves nothing.
    fn place(
        &mut self,
        array: &Array,
        demand: &Demand,
        room: usize,
        placed: &mut BTreeMap<usize, Formula>,
    ) -> Result<(), Outcome> {
        let mut missing = demand.count;
        let mut failure = Outcome::Empty;
        for index in array.indexes(demand.from, room) {
            let earlier = placed.get(&index).copied().unwrap_or(Formula::TRUE);
            let both = self.formulas.all([earlier, demand.value]);
            match self.solve([array.slot(index), both]) {
                Outcome::Found(_) => {
                    placed.insert(index, both);
                    missing -= 1;
                }
                outcome => failure = first_found([failure, outcome]),
            }
            if missing == 0 {
                return Ok(());
            }
        }
        Err(first_found([failure, self.doubt(Formula::TRUE)]))
    }
}
