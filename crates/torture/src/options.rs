//! Drawing a heap's options from a seed.

use fastrand::Rng;
use g1gc::ConfigError;
use g1gc::config::Options;

/// Each choice is equally likely, so a repeat adds weight.
pub fn one_of<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}

/// A flag's prefix, the percentage of seeds that set it, and its values.
#[rustfmt::skip]
const CHOICES: &[(&str, u8, &[&str])] = &[
    ("-Xmx", 100, &["4m", "4m", "6m", "8m", "16m"]),
    ("-XX:G1HeapRegionSize=", 100, &["32k", "32k", "32k", "64k", "64k", "128k", "512k"]),
    ("-X", 25, &["X:+UseSerialGC", "X:+UseParallelGC", "X:+UseConcMarkSweepGC", "X:+UseConcMarkSweepGC", "incgc"]),
    ("-XX:MaxGCPauseMillis=", 70, &["0.02", "0.1", "0.2", "0.5", "1", "2", "10"]),
    ("-XX:GCPauseIntervalMillis=", 10, &["1", "5"]),
    ("-XX:ParallelGCThreads=", 100, &["1", "1", "2", "3", "8"]),
    ("-XX:ConcGCThreads=", 100, &["1", "1", "2", "4"]),
    ("-Xmn", 30, &["64k", "256k", "1m"]),
    ("-XX:MaxTenuringThreshold=", 60, &["0", "1", "2", "4"]),
    ("-XX:SurvivorRatio=", 40, &["1", "2", "32"]),
    ("-XX:InitiatingHeapOccupancyPercent=", 70, &["0", "5", "20"]),
    ("-XX:CMSInitiatingOccupancyFraction=", 30, &["0", "20"]),
    ("-XX:-G1UseAdaptiveIHOP", 60, &[""]),
    ("-XX:G1HeapWastePercent=", 70, &["0"]),
    ("-XX:G1MixedGCLiveThresholdPercent=", 50, &["100"]),
    ("-XX:G1MixedGCCountTarget=", 30, &["1", "4"]),
    ("-XX:G1ReservePercent=", 30, &["0", "50"]),
    ("-XX:+G1KeepAllRememberedSets", 20, &[""]),
    ("-XX:-G1PromoteInPlace", 30, &[""]),
    ("-XX:-G1PauseDeadline", 20, &[""]),
    ("-XX:-G1PaceAllocation", 25, &[""]),
    ("-XX:EvacuationFailurePercent=", 50, &["10", "30", "60"]),
    ("-XX:CollectEveryNthPoll=", 20, &["50", "300"]),
    ("-XX:+PoisonFreedRegions", 75, &[""]),
    ("-XX:+VerifyBeforeGC", 20, &[""]),
    ("-XX:+VerifyAfterGC", 40, &[""]),
];

fn options_of(chosen: &[String], overrides: &[String]) -> Result<Options, ConfigError> {
    let mut options = Options::default();
    options.apply_flags(chosen)?;
    options.apply_environment()?;
    options.apply_flags(overrides)?;
    options.validate().map(|()| options)
}

/// The flags that `random` chooses, without those that contradict `overrides`, and then `overrides`.
pub fn choose(random: &mut Rng, overrides: &[String]) -> Result<(Vec<String>, Options), ConfigError> {
    let mut flags = vec![format!("-XX:StressSeed={}", random.u32(..))];
    for (prefix, percent, values) in CHOICES {
        let value = values[random.usize(..values.len())];
        if random.u8(..100) < *percent {
            let before = options_of(&flags, overrides).ok();
            flags.push(format!("{prefix}{value}"));
            let after = options_of(&flags, overrides).ok();
            if after.is_none() || after == before {
                flags.pop();
            }
        }
    }
    let options = options_of(&flags, overrides)?;
    flags.extend_from_slice(overrides);
    Ok((flags, options))
}
