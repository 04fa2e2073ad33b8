use g1gc::{Collection, Gc, Mutator, Ref, Root, Tagged};

fn after_poll(m: &mut Mutator) -> u64 {
    let object = m.alloc(1u64).unwrap();
    m.poll().unwrap(); //~ E0502
    *object
}

fn field_after_collection(m: &mut Mutator) -> u64 {
    let field: &u64 = m.alloc(1u64).unwrap().view();
    m.collect(Collection::Young); //~ E0502
    *field
}

fn in_blocking_section(m: &mut Mutator) -> u64 {
    let object = m.alloc(1u64).unwrap();
    m.blocking(|| *object) //~ E0502
}

fn tagged_after_poll(m: &mut Mutator, root: &Root<Tagged>) {
    let value = root.get(m);
    m.poll().unwrap(); //~ E0502
    root.set(m, value);
}

fn copied_from_the_heap_while_it_collects(m: &mut Mutator) {
    let text = m.alloc_str("text").unwrap();
    m.new_str(&text).unwrap(); //~ E0502
}

fn out_of_a_retry(m: &mut Mutator) {
    m.retry(|m| m.alloc(1u64)).unwrap(); //~ lifetime
}

fn read_through_a_slot<'a>(m: &Mutator, slot: &'a Ref<u64>) -> Option<Gc<'a, u64>> {
    slot.get(m) //~ E0621
}

fn main() {}
