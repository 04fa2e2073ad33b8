//! `OutOfMemory` comes only when there is no room.

use g1gc::{Always, Collection, Error, Mutator, Ref, Root};

use crate::heap;

fn bytes_in(regions: usize) -> usize {
    (regions << 20) - 100
}

fn fill_regions(m: &mut Mutator, regions: usize) -> Result<Root<Always<[u8]>>, Error> {
    m.new_array(bytes_in(regions))
}

#[test]
fn the_last_resort_hands_over_the_evacuation_reserve() {
    heap(&["-Xmx512m"]).attach(|m| {
        let _most = fill_regions(m, 496).unwrap();
        assert!(fill_regions(m, 15).is_ok());
    });
}

#[test]
fn the_last_resort_leaves_free_memory_in_one_piece() {
    heap(&[]).attach(|m| {
        let top = fill_regions(m, 36).unwrap();
        let _low: Vec<_> = (0..4).map(|_| fill_regions(m, 6).unwrap()).collect();
        drop(top);
        m.collect(Collection::Full);
        let small: Vec<_> = (0..340).map(|_| m.new_array::<u8>(100_000).unwrap()).collect();
        m.collect(Collection::Full);
        let _kept: Vec<_> = small.into_iter().enumerate().filter(|(index, _)| index % 7 != 0).collect();
        assert!(fill_regions(m, 8).is_ok());
    });
}

#[test]
fn retry_makes_room_for_several_humongous_objects() {
    heap(&[]).attach(|m| {
        drop(fill_regions(m, 40).unwrap());
        let both = |m: &Mutator| Ok(m.alloc_blank::<u8>(bytes_in(1))?.len() + m.alloc_blank::<u8>(bytes_in(40))?.len());
        assert_eq!(m.retry(both), Ok(bytes_in(1) + bytes_in(40)));
    });
}

#[test]
fn retry_keeps_soft_references_while_its_action_fits() {
    heap(&[]).attach(|m| {
        let _live = fill_regions(m, 34).unwrap();
        let soft = m.root(m.soft(m.alloc(1u64).unwrap()).unwrap());
        drop(fill_regions(m, 24).unwrap());
        m.retry(|m| (0..2400).try_for_each(|_| m.alloc_blank::<u8>(10_000).map(drop))).unwrap();
        assert_eq!(soft.get(m).get(m).as_deref(), Some(&1));
    });
}

#[test]
fn a_filling_heap_does_not_collect_for_each_of_its_last_objects() {
    #[derive(g1gc::Trace)]
    struct Link(Ref<Link>, u64);

    for collector in ["-XX:+UseG1GC", "-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC"] {
        let heap = g1gc::Heap::with_flags(["-Xmx4m", collector]).unwrap();
        heap.attach(|m| {
            let list = m.root(None);
            while m.poll().is_ok() {
                list.set(m, Some(m.alloc(NewLink(list.get(m), 0)).unwrap()));
            }
        });
        let pauses = heap.statistics().pauses;
        assert!(pauses < 300, "{pauses} pauses with {collector}");
    }
}
