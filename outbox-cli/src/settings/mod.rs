//! Settings from the environment and from a file. Each is turned into the flag that it stands for, so
//! that all three are checked alike. A flag beats a variable, which beats the file.

mod entries;
mod file;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args as _, Command};

pub use self::file::Entry;
use self::file::{Settings, is_list, is_switch};
use crate::connect::Place;
use crate::target::Target;

/// Besides the global flags, these are the same for all the tables of one process.
const OF_THE_PROCESS: [&str; 2] = ["listen", "until-empty"];

/// The commands that cover every table of a file, and all but the first its consumers too.
const OF_A_FLEET: [&str; 5] = ["relay", "status", "doctor", "trace", "console"];

/// What the `inbox` commands take from the settings of `forward`.
const OF_THE_INBOX: [&str; 4] = ["consumer", "group", "schema", "table"];

/// Names each flag's variable in the help.
pub fn with_variables(command: Command) -> Command {
    let name_variable = |arg: Arg| match (arg.get_long(), arg.get_help(), arg.get_env()) {
        (Some(flag), Some(help), None) => {
            let help = format!("{help} [env: {}]", variable(flag));
            arg.help(help)
        }
        _ => arg,
    };
    command
        .mut_args(name_variable)
        .mut_subcommand("relay", |relay| relay.mut_args(name_variable))
        .mut_subcommand("forward", |forward| forward.mut_args(name_variable))
}

fn variable(flag: &str) -> String {
    format!("OUTBOX_{}", flag.to_uppercase().replace('-', "_"))
}

/// What the flags, the variables and the file come to.
#[derive(Default)]
pub struct Plan {
    /// The whole command line for each table, and its own database. There is at least one.
    pub lines: Vec<(Vec<OsString>, Option<Place>)>,
    pub consumers: Vec<Entry>,
    /// The command line or the environment names a table.
    pub is_picked: bool,
}

pub fn plan(mut root: Command, typed: Vec<OsString>) -> anyhow::Result<Plan> {
    // What is missing may be in the file, and anything else will be reported again.
    let Ok(matches) = root
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(&typed)
    else {
        return Ok(Plan {
            lines: vec![(typed, None)],
            ..Plan::default()
        });
    };
    root.build();
    let family = matches.subcommand_name().unwrap_or_default();
    let services: &[&str] = match family {
        "forward" => &["forward"],
        "inbox" => &["relay", "forward"],
        _ => &["relay"],
    };
    let (mut command, mut matches) = (&root, &matches);
    while let Some((name, inner)) = matches.subcommand() {
        (command, matches) = (command.find_subcommand(name).unwrap_or(command), inner);
    }
    let services = services
        .iter()
        .filter_map(|name| root.find_subcommand(name));
    let known: BTreeMap<&str, &Arg> = services
        .flat_map(flags)
        .filter(|(flag, _)| *flag != "help")
        .collect();
    let target = Target::augment_args(Command::new(""));
    let has_table = flags(command).any(|(flag, _)| flag == "layout");
    let applies = |flag: &str, arg: &Arg| {
        let is_the_tables = has_table && flags(&target).any(|(each, _)| each == flag);
        let is_the_inboxs = family == "inbox"
            && OF_THE_INBOX.contains(&flag)
            && flags(command).any(|(each, _)| each == flag);
        ["relay", "forward"].contains(&family)
            || arg.is_global_set()
            || is_the_tables
            || is_the_inboxs
    };

    let (mut settings, mut open) = (Settings::new(), BTreeMap::new());
    for (&flag, &arg) in known.iter().filter(|(flag, arg)| applies(flag, arg)) {
        if is_given(matches, arg) {
            continue;
        }
        match from_environment(flag, arg)? {
            Some(values) => _ = settings.insert(flag.to_owned(), values),
            None => _ = open.insert(flag, arg),
        }
    }
    let chosen = |flag: &str| {
        let typed = matches.try_get_one::<String>(flag).ok().flatten();
        typed
            .or(settings.get(flag).and_then(|values| values.first()))
            .cloned()
    };
    let typed_path = matches
        .try_get_one::<PathBuf>("config")
        .ok()
        .flatten()
        .cloned();
    let path = typed_path.or_else(|| chosen("config").map(PathBuf::from));
    let (mut tables, mut plan) = (vec![Entry::default()], Plan::default());
    if let Some(path) = path {
        let mut read = || {
            let of_a_table =
                |flag: &str| !OF_THE_PROCESS.contains(&flag) && !known[flag].is_global_set();
            let file = file::read(&path, &known, of_a_table)?;
            (tables, plan.consumers) = (file.tables, file.consumers);
            entries::name_apart(&mut plan.consumers, "consumer")?;
            if has_table {
                entries::name_apart(&mut tables, "table")?;
                plan.is_picked =
                    entries::pick_tables(&mut tables, chosen, OF_A_FLEET.contains(&family))?;
                return anyhow::Ok(());
            }
            ensure!(
                family != "forward" || tables.len() == 1,
                "`forward` runs one inbox; start a process for each"
            );
            tables.truncate(1);
            if family == "inbox" {
                let consumer =
                    chosen("consumer").or_else(|| tables[0].get("consumer").map(String::from));
                entries::pick_consumer(&mut plan.consumers, consumer.as_deref())?;
            }
            // A table's database is not that of an inbox, or of a table that is yet to be described.
            tables[0].place.take_if(|_| family != "forward");
            Ok(())
        };
        read().with_context(|| path.display().to_string())?;
    }

    let end = typed
        .iter()
        .position(|word| word == "--")
        .unwrap_or(typed.len());
    let line = |mut table: Settings| {
        table.retain(|flag, _| open.contains_key(&**flag));
        table.extend(settings.clone());
        // Without a consumer, the schema and the table are a relay's.
        if family == "inbox" && !table.contains_key("consumer") {
            table.retain(|flag, _| !OF_THE_INBOX.contains(&&**flag));
        }
        let words = table.iter().flat_map(|(flag, values)| {
            let is_switch = is_switch(known[&**flag]);
            values.iter().filter_map(move |value| match is_switch {
                true => (value == "true").then(|| format!("--{flag}")),
                false => Some(format!("--{flag}={value}")),
            })
        });
        let words = words.map(OsString::from);
        typed[..end]
            .iter()
            .cloned()
            .chain(words)
            .chain(typed[end..].iter().cloned())
            .collect()
    };
    plan.lines = tables
        .into_iter()
        .map(|table| (line(table.settings), table.place))
        .collect();
    Ok(plan)
}

fn flags(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    command
        .get_arguments()
        .filter_map(|arg| Some((arg.get_long()?, arg)))
}

fn is_given(matches: &ArgMatches, arg: &Arg) -> bool {
    let id = arg.get_id().as_str();
    matches.try_contains_id(id).unwrap_or(false)
        && matches.value_source(id) != Some(ValueSource::DefaultValue)
}

/// An empty variable counts as none, since templates leave them so.
fn from_environment(flag: &str, arg: &Arg) -> anyhow::Result<Option<Vec<String>>> {
    let name = variable(flag);
    let value = std::env::var_os(&name)
        .filter(|_| arg.get_env().is_none())
        .unwrap_or_default();
    let value = value
        .to_str()
        .with_context(|| format!("{name} is not UTF-8; set it again"))?
        .trim();
    Ok(Some(match &*value.to_lowercase() {
        "" => return Ok(None),
        "true" | "yes" | "1" if is_switch(arg) => vec!["true".to_owned()],
        "false" | "no" | "0" if is_switch(arg) => Vec::new(),
        _ if is_switch(arg) => bail!("{name} is a switch; set it to true or false"),
        _ if is_list(arg) => {
            let values = value.split([',', '\n']).map(str::trim);
            values
                .filter(|value| !value.is_empty())
                .map(String::from)
                .collect()
        }
        _ => vec![value.to_owned()],
    }))
}
