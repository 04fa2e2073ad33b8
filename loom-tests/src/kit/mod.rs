//! The kit: a user's objects, mutators and barrier, against the shipped marker and refiner.

mod mutator;
mod programs;

use itertools::Itertools;
pub use mutator::{Mutator, Ref, WriteBarrier, fence};

use crate::model::{Exploration, Failure, Report, outcome};
use crate::object::Object;
use crate::space::Walk;
use crate::sync::{MOST_RACERS, race, racer};
use crate::world::{MOST_FIELDS, World, field, name};

const MUTATOR_NAMES: [&str; MOST_RACERS - 1] = ["mutator 1", "mutator 2", "mutator 3"];
/// With [`MOST_FIELDS`], this fits one region.
const MOST_OBJECTS: usize = 12;

type Program<'a> = dyn Fn(&Mutator<'_>) + 'a;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Old,
    Tracked,
    Young,
}

struct Description {
    name: &'static str,
    home: Home,
    fields: Vec<Option<&'static str>>,
}

/// A heap at the moment that marking starts, the mutators that then run, and the barrier that they write through.
///
/// A check passes if, in every execution, marking finds all that is reachable at its end, and every reference into
/// a young or tracked region has its card or remembered-set entry.
///
/// ```
/// use g1gc_loom::{Mutator, Ref, Scenario};
///
/// fn deletion(m: &Mutator, object: Ref, field: usize, new: Option<Ref>) {
///     m.shade(m.load(object, field));
///     m.store(object, field, new);
/// }
///
/// let heap = Scenario::new(deletion).object("a", [Some("b")]).object("b", [None]).root("a");
/// heap.check_all_programs(1, 2).unwrap();
/// ```
pub struct Scenario<'a> {
    barrier: WriteBarrier,
    objects: Vec<Description>,
    roots: Vec<&'static str>,
    mutators: Vec<Box<Program<'a>>>,
    rescans_roots: bool,
    preemptions: Option<usize>,
}

impl<'a> Scenario<'a> {
    /// An empty heap whose mutators write through `barrier`.
    pub fn new(barrier: WriteBarrier) -> Scenario<'a> {
        let (objects, roots, mutators) = Default::default();
        Scenario { barrier, objects, roots, mutators, rescans_roots: false, preemptions: None }
    }

    fn add(mut self, name: &'static str, home: Home, fields: &[Option<&'static str>]) -> Self {
        self.objects.push(Description { name, home, fields: fields.to_vec() });
        self
    }

    /// Adds an old object, whose fields name other objects. All of these share a region.
    pub fn object<const N: usize>(self, name: &'static str, fields: [Option<&'static str>; N]) -> Self {
        self.add(name, Home::Old, &fields)
    }

    /// Adds an old object in a region of its own that has a remembered set.
    pub fn tracked<const N: usize>(self, name: &'static str, fields: [Option<&'static str>; N]) -> Self {
        self.add(name, Home::Tracked, &fields)
    }

    /// Adds a young object. It is live without a mark, and the marker scans it once, first.
    pub fn young<const N: usize>(self, name: &'static str, fields: [Option<&'static str>; N]) -> Self {
        self.add(name, Home::Young, &fields)
    }

    /// Makes an object a root, which is grey when marking starts and which every mutator can reach.
    pub fn root(mut self, name: &'static str) -> Self {
        self.roots.push(name);
        self
    }

    /// Adds a thread that runs `program` once in each execution. It must do the same when it reads the same.
    pub fn mutator(mut self, program: impl Fn(&Mutator<'_>) + 'a) -> Self {
        self.mutators.push(Box::new(program));
        self
    }

    /// Has the final pause shade what mutators [keep](Mutator::keep), as incremental-update collectors do. g1gc does not.
    pub fn rescan_roots(mut self) -> Self {
        self.rescans_roots = true;
        self
    }

    /// Explores only executions that switch out a runnable thread at most `most` times. The default is no bound.
    pub fn preemptions(mut self, most: u8) -> Self {
        self.preemptions = Some(most.into());
        self
    }

    /// Checks the mutators that were added.
    ///
    /// # Panics
    /// If there is no mutator, a name is unknown or used twice, or the scenario has more than 3 mutators, 12 objects,
    /// 4 roots or 4 fields in an object.
    pub fn check(&self) -> Result<Report, Failure> {
        self.validate(self.mutators.len());
        self.explore(&self.mutators.iter().map(Box::as_ref).collect_vec())
    }

    /// Checks every way for `mutators` more threads to make up to `steps` loads and writes between them, shortest
    /// first. The number of programs grows about tenfold with each step.
    ///
    /// # Panics
    /// As for [`Scenario::check`], or if there is no root with a field, or `steps` is not from `mutators` to 6.
    pub fn check_all_programs(&self, mutators: usize, steps: usize) -> Result<Report, Failure> {
        self.validate(self.mutators.len() + mutators);
        assert!(mutators > 0 && (mutators..=6).contains(&steps), "each mutator needs a step, and 6 steps is the most");
        let has_fields = |root: &&str| !self.objects[self.position(root)].fields.is_empty();
        assert!(self.roots.iter().any(has_fields), "programs start from the roots, so one of those needs a field");
        let fields = self.objects.iter().map(|object| object.fields.len()).max().unwrap_or(0);
        let check = |scripts: Vec<programs::Script>| {
            let runs =
                scripts.iter().map(|script| |mutator: &Mutator<'_>| script.run(mutator, &self.roots)).collect_vec();
            let all = self.mutators.iter().map(Box::as_ref).chain(runs.iter().map(|run| run as &Program<'_>));
            self.explore(&all.collect_vec()).map_err(|failure| {
                let lines = scripts.iter().zip(&MUTATOR_NAMES[self.mutators.len()..]);
                let program = lines.map(|(script, name)| format!("{name}: {}", script.text(&self.roots))).collect();
                Failure { program, ..failure }
            })
        };
        programs::all(mutators, steps, self.roots.len(), fields).map(check).sum()
    }

    fn position(&self, name: &str) -> usize {
        let position = self.objects.iter().position(|object| object.name == name);
        position.unwrap_or_else(|| panic!("no object is named `{name}`"))
    }

    fn validate(&self, mutators: usize) {
        assert!((1..=MUTATOR_NAMES.len()).contains(&mutators), "a scenario needs 1 to 3 mutators, not {mutators}");
        assert!(self.objects.len() <= MOST_OBJECTS, "a scenario has at most {MOST_OBJECTS} objects");
        assert!(self.roots.len() <= 4, "a scenario has at most 4 roots");
        for (position, Description { name, fields, .. }) in self.objects.iter().enumerate() {
            assert!(self.position(name) == position, "two objects are named `{name}`");
            assert!(fields.len() <= MOST_FIELDS, "`{name}` has more than {MOST_FIELDS} fields");
        }
        let targets = self.objects.iter().flat_map(|object| object.fields.iter().flatten());
        targets.chain(&self.roots).for_each(|name| _ = self.position(name));
    }

    fn explore(&self, programs: &[&Program<'_>]) -> Result<Report, Failure> {
        let exploration = Exploration { preemptions: self.preemptions, fault: None, is_brief: true };
        Ok(Report { programs: 1, ..exploration.run(&|| self.execute(programs))?.into_iter().sum() })
    }

    fn build(&self) -> (World, Vec<Object>) {
        // One old region and two for eden, besides those of tracked objects.
        let world = World::new(3 + self.objects.iter().filter(|object| object.home == Home::Tracked).count());
        let allocate = |Description { name, home, fields }: &Description| match home {
            Home::Old => world.old(name, fields.len()),
            Home::Tracked => world.tracked(name, fields.len()),
            Home::Young => world.young(name, fields.len()),
        };
        let objects = self.objects.iter().map(allocate).collect_vec();
        for (description, &object) in self.objects.iter().zip(&objects) {
            for (index, target) in description.fields.iter().enumerate() {
                target.inspect(|target| world.link(field(object, index), objects[self.position(target)]));
            }
        }
        self.roots.iter().for_each(|root| _ = world.root(objects[self.position(root)]));
        (world, objects)
    }

    fn execute(&self, programs: &[&Program<'_>]) {
        let (world, objects) = &self.build();
        world.start_marking();
        let young = world.space.allocator().young_regions().to_vec();
        let root_regions = young.into_iter().map(|region| Walk::whole(&world.space, region)).collect_vec();
        let roots = self.roots.iter().map(|&root| (root, objects[self.position(root)])).collect_vec();
        let known =
            objects.iter().zip(&self.objects).map(|(&object, it)| (object, it.fields.len())).collect_vec().into();
        let mutators = programs.iter().map(|_| Mutator::new(world, self.barrier, &roots, &known)).collect_vec();
        let collector = racer("collector", || {
            let mut marker = world.marker();
            for mut walk in root_regions {
                marker.scan_root_region(&mut walk, world.space.geometry.region_words());
            }
            marker.run(|| false);
            world.refine_all();
        });
        let threads = programs.iter().zip(&mutators).zip(MUTATOR_NAMES);
        race(threads.map(|((program, mutator), name)| racer(name, move || program(mutator))).chain([collector]));

        let kept = mutators.iter().flat_map(Mutator::stop).collect_vec();
        if self.rescans_roots {
            let mut marker = world.marker();
            kept.iter().for_each(|&object| marker.shade(object.into()));
        }
        world.mark();
        let reachable = world.reachable(&kept);
        world.assert_marked(&reachable);
        world.assert_edges_recorded(&reachable);
        for &object in objects.iter().filter(|object| !reachable.contains(object)) {
            outcome(format!(
                "{} {}",
                name(object),
                if world.space.marks.is_white(object) { "freed" } else { "floats" }
            ));
        }
    }
}
