//! HotSpot-style flags among a subcommand's arguments.

use g1gc::{Heap, HeapBuilder};

#[derive(clap::Args)]
pub struct HeapFlags {
    /// Options of the heap, such as -Xmx1g or -XX:MaxGCPauseMillis=5. They override G1GC_OPTIONS
    #[arg(short = 'X', value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
}

impl HeapFlags {
    /// As they were typed.
    pub fn typed(&self) -> impl Iterator<Item = String> {
        self.flags.iter().map(|flag| format!("-X{flag}"))
    }

    /// A heap that `g1gc stat` can watch, with the environment's flags and then these.
    pub fn builder(&self) -> HeapBuilder {
        Heap::builder()
            .configure(|options| options.publish_counters = true)
            .flags_from_environment()
            .flags(self.typed())
    }
}
