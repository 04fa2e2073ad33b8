//! From the text of flags to options.

use std::env::VarError;

use super::{Flag, Setting};
use crate::config::{Collector, ConfigError, Options, UnifiedLog};

impl Options {
    /// The variable that [`Options::apply_environment`] reads.
    pub const ENVIRONMENT_VARIABLE: &str = "G1GC_OPTIONS";

    /// Applies flags in HotSpot's spelling, which [`flag_help`](crate::config::flag_help) lists.
    ///
    /// A later flag overrides an earlier one, but naming two collectors in one call is an error. After an error the
    /// options are unchanged. Other contradictions are left to [`Options::validate`], since a later call may mend them.
    ///
    /// ```
    /// # use g1gc::config::{Bytes, Options};
    /// let mut options = Options::default();
    /// options.apply_flags(["-Xmx512m", "-XX:MaxGCPauseMillis=0.5"])?;
    /// assert_eq!(options.max_heap, Some(Bytes::mib(512)));
    /// # Ok::<(), g1gc::config::ConfigError>(())
    /// ```
    pub fn apply_flags(&mut self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), ConfigError> {
        let mut parser = Parser { options: self.clone(), named: Vec::new(), refused: Vec::new() };
        for flag in flags {
            let text = flag.as_ref().trim_start_matches('\u{feff}').trim();
            if !text.is_empty() {
                parser.apply(text).map_err(|problem| ConfigError::invalid(text, problem))?;
            }
        }
        *self = parser.finish()?;
        Ok(())
    }

    /// Applies the flags in `G1GC_OPTIONS`, if it is set. Spaces separate them, and quotes work as in a shell.
    pub fn apply_environment(&mut self) -> Result<(), ConfigError> {
        let invalid = |problem| ConfigError::invalid(Self::ENVIRONMENT_VARIABLE, problem);
        let text = match std::env::var(Self::ENVIRONMENT_VARIABLE) {
            Ok(text) => text,
            Err(VarError::NotPresent) => return Ok(()),
            Err(VarError::NotUnicode(_)) => return Err(invalid("is not UTF-8".to_owned())),
        };
        let flags = shlex::split(&text).ok_or_else(|| invalid("ends inside a quote or an escape".to_owned()))?;
        self.apply_flags(flags).map_err(|error| invalid(error.to_string()))
    }
}

struct Parser {
    options: Options,
    /// The collectors asked for, each with the flag that did.
    named: Vec<(Collector, &'static Flag)>,
    /// The collectors turned off by name.
    refused: Vec<(Collector, &'static Flag)>,
}

impl Parser {
    fn apply(&mut self, text: &str) -> Result<(), String> {
        let Typed { flag, sign, value } = Typed::read(text)?;
        let name = flag.name();
        let switch = || match (sign, value) {
            (Some(on), None) => Ok(on),
            _ if name.starts_with("-XX:") => Err(format!("write {name} or {}", name.replace('+', "-"))),
            _ => Err(format!("write {name}")),
        };
        let value = |placeholder| match (sign, value) {
            (None, Some(value)) if !value.is_empty() => Ok(value),
            _ => Err(format!("takes a value; write {}", flag.with_value(placeholder))),
        };
        match flag.setting {
            Setting::Switch(field) => *field(&mut self.options) = switch()?,
            Setting::Number(range, field) => field(&mut self.options).set(range.parse(value(range.placeholder())?)?),
            Setting::File(field) => *field(&mut self.options) = Some(value("<file>")?.into()),
            Setting::UnifiedLog => match value("").unwrap_or("all") {
                what if what.eq_ignore_ascii_case("disable") => self.options.logs.unified.clear(),
                // Logs are always written beside the program.
                what if what.eq_ignore_ascii_case("async") => {}
                what => self.options.logs.unified.push(UnifiedLog::parse(what)?),
            },
            Setting::Collector(collector) => {
                let on = switch()?;
                self.name_collector(collector, flag, on);
                self.refused.retain(|&(other, _)| other != collector);
                self.refused.extend((!on).then_some((collector, flag)));
            }
            Setting::CollectorMode(collector, field) => {
                let on = switch()?;
                *field(&mut self.options) = on;
                self.name_collector(collector, flag, on);
            }
            Setting::Ignored => drop(switch()?),
        }
        Ok(())
    }

    fn name_collector(&mut self, collector: Collector, flag: &'static Flag, on: bool) {
        self.named.retain(|(_, other)| other.spellings != flag.spellings);
        self.named.extend(on.then_some((collector, flag)));
    }

    fn finish(mut self) -> Result<Options, ConfigError> {
        let refusal = |collector| self.refused.iter().find(|&&(refused, _)| refused == collector);
        if let Some(&(chosen, first)) = self.named.first() {
            if let Some((_, second)) = self.named.iter().find(|&&(other, _)| other != chosen) {
                let problem = format!("contradicts {}; name one collector", first.name());
                return Err(ConfigError::invalid(&second.name(), problem));
            }
            self.options.collector = chosen;
        } else if refusal(self.options.collector).is_some() {
            self.options.collector = Collector::default();
        }
        if let Some((_, flag)) = refusal(self.options.collector) {
            let problem = "leaves no collector; name another, such as -XX:+UseSerialGC";
            return Err(ConfigError::invalid(&flag.name().replace('+', "-"), problem));
        }
        Ok(self.options)
    }
}

/// A flag taken apart.
struct Typed<'t> {
    flag: &'static Flag,
    /// On or off, for what is written as a switch.
    sign: Option<bool>,
    value: Option<&'t str>,
}

impl Typed<'_> {
    fn read(text: &str) -> Result<Typed<'_>, String> {
        let mut spellings = Flag::all().flat_map(|flag| flag.spellings.iter().map(move |&spelling| (flag, spelling)));
        let found = match strip_prefix(text, "-XX:") {
            Some(rest) => {
                let sign = rest.starts_with(['+', '-']).then(|| rest.starts_with('+'));
                let rest = &rest[usize::from(sign.is_some())..];
                let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
                spellings.find(|(_, spelling)| spelling.eq_ignore_ascii_case(name.trim())).map(|(flag, _)| Typed {
                    flag,
                    sign,
                    value: value.map(str::trim),
                })
            }
            None => spellings.filter(|(_, spelling)| spelling.starts_with('-')).find_map(|(flag, spelling)| {
                let rest = strip_prefix(text, spelling)?;
                // A size follows its flag directly. Anything else needs a separator, or -Xlog would claim -Xloggc.
                if !(matches!(flag.setting, Setting::Number(..)) || rest.is_empty() || rest.starts_with([':', '='])) {
                    return None;
                }
                Some(match flag.setting.is_switch() && rest.is_empty() {
                    true => Typed { flag, sign: Some(true), value: None },
                    false => {
                        Typed { flag, sign: None, value: Some(rest.strip_prefix([':', '=']).unwrap_or(rest).trim()) }
                    }
                })
            }),
        };
        found.ok_or_else(|| unknown(text))
    }
}

/// Ignores letter case.
fn strip_prefix<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    text.split_at_checked(prefix.len()).filter(|(head, _)| head.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

fn unknown(text: &str) -> String {
    // Compares the names alone: what every flag starts with would make all of them look alike.
    let stem = |text: &str| {
        let text = text.to_ascii_lowercase();
        let name = text.split_once("xx:").map_or(&*text, |(_, rest)| rest);
        let name = name.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let is_short = name.starts_with('x');
        name.chars().take_while(|c| c.is_ascii_alphabetic() || (c.is_ascii_digit() && !is_short)).collect::<String>()
    };
    let known = Flag::all().flat_map(|flag| flag.spellings.iter().map(|name| (stem(name), flag.typed(name))));
    format!("unknown flag; the nearest is {}", nearest(&stem(text), known))
}

/// The value whose lower-case name is most like `typed`.
pub(in crate::config) fn nearest<T>(typed: &str, known: impl Iterator<Item = (String, T)>) -> T {
    const LONGEST_COMPARED: usize = 64;
    let typed = typed.chars().take(LONGEST_COMPARED).collect::<String>().to_ascii_lowercase();
    let likeness =
        |name: &str| 2.0 * strsim::normalized_damerau_levenshtein(&typed, name) + strsim::sorensen_dice(&typed, name);
    let scored = known.map(|(name, value)| (likeness(&name), value));
    scored.max_by(|(one, _), (other, _)| one.total_cmp(other)).expect("there are names to choose from").1
}
