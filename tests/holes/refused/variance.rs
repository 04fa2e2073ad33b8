use g1gc::{Always, Gc, Global, NanBoxedValue, Ref, Root, TaggedValue};

type General = for<'a> fn(&'a u8) -> &'a u8;
type Special = fn(&'static u8) -> &'static u8;

fn longer_reference<'m>(object: Gc<'m, u64>) -> Gc<'static, u64> {
    object //~ lifetime
}

fn longer_tagged<'m>(value: TaggedValue<'m>) -> TaggedValue<'static> {
    value //~ lifetime
}

fn longer_boxed<'m>(value: NanBoxedValue<'m>) -> NanBoxedValue<'static> {
    value //~ lifetime
}

fn weaker_slot(slot: &Ref<General>) -> &Ref<Special> {
    slot //~ E0308
}

fn weaker_root(root: &Root<Always<General>>) -> &Root<Always<Special>> {
    root //~ E0308
}

fn weaker_global(root: &Global<Always<General>>) -> &Global<Always<Special>> {
    root //~ E0308
}

fn main() {}
