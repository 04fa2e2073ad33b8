//! Every small program of loads and writes.

use itertools::{Itertools, iproduct};

use super::Mutator;

/// Variables are numbered: first the roots, and then the result of each load.
#[derive(Clone, Copy)]
enum Step {
    Load { object: usize, field: usize },
    Write { object: usize, field: usize, value: Option<usize> },
}

/// What one mutator does. A step on null, or on a field that its object lacks, does nothing.
#[derive(Clone, Default)]
pub struct Script {
    steps: Vec<Step>,
    loads: usize,
    /// Whether it holds all that it loaded when marking ends, or none of it.
    keeps: bool,
}

/// A script for each of `mutators`, in every combination of up to `steps` in all, shortest first.
pub fn all(mutators: usize, steps: usize, roots: usize, fields: usize) -> impl Iterator<Item = Vec<Script>> {
    let splits =
        (1..=steps).combinations_with_replacement(mutators).filter(|split| split.iter().sum::<usize>() <= steps);
    splits
        .sorted_by_key(|split| split.iter().sum::<usize>())
        .flat_map(move |split| split.into_iter().map(|length| scripts(length, roots, fields)).multi_cartesian_product())
}

fn scripts(length: usize, roots: usize, fields: usize) -> Vec<Script> {
    let longer = |scripts: Vec<Script>, _| scripts.iter().flat_map(|script| script.extensions(roots, fields)).collect();
    let scripts = (0..length).fold(vec![Script::default()], longer);
    let keeping =
        scripts.iter().filter(|script| script.loads > 0).map(|script| Script { keeps: true, ..script.clone() });
    scripts.iter().cloned().chain(keeping).collect()
}

impl Script {
    fn extensions(&self, roots: usize, fields: usize) -> impl Iterator<Item = Script> {
        let variables = 0..roots + self.loads;
        let values = std::iter::once(None).chain(variables.clone().map(Some));
        let places = iproduct!(variables, 0..fields);
        let loads = places.clone().map(|(object, field)| Step::Load { object, field });
        let writes = iproduct!(places, values).map(|((object, field), value)| Step::Write { object, field, value });
        loads.chain(writes).map(|step| Script {
            steps: [&self.steps[..], &[step]].concat(),
            loads: self.loads + usize::from(matches!(step, Step::Load { .. })),
            keeps: false,
        })
    }

    pub fn run(&self, mutator: &Mutator<'_>, roots: &[&str]) {
        let mut variables = roots.iter().map(|root| Some(mutator.root(root))).collect_vec();
        for &step in &self.steps {
            let (Step::Load { object, field } | Step::Write { object, field, .. }) = step;
            match (step, variables[object].filter(|&object| field < mutator.fields(object))) {
                (Step::Load { .. }, object) => variables.push(object.and_then(|object| mutator.load(object, field))),
                (Step::Write { value, .. }, Some(object)) => {
                    mutator.write(object, field, value.and_then(|value| variables[value]));
                }
                (Step::Write { .. }, None) => {}
            }
        }
        if self.keeps {
            variables[roots.len()..].iter().for_each(|&object| mutator.keep(object));
        }
    }

    pub fn text(&self, roots: &[&str]) -> String {
        let names = roots.iter().map(|&root| root.to_owned()).chain((1..=self.loads).map(|load| format!("x{load}")));
        let names = names.collect_vec();
        let mut results = names[roots.len()..].iter();
        let step = |step: &Step| match *step {
            Step::Load { object, field } => {
                format!("{} = {}.{field}", results.next().expect("one for each load"), names[object])
            }
            Step::Write { object, field, value } => {
                format!("{}.{field} = {}", names[object], value.map_or("null", |value| &names[value]))
            }
        };
        let ending = self.keeps.then(|| format!("keep {}", names[roots.len()..].join(", ")));
        self.steps.iter().map(step).chain(ending).join("; ")
    }
}
