//! Compares two `outbox` commands by their help.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::build::{Build, output};

/// What the help of one command says.
#[derive(Debug, Default)]
struct Help {
    commands: Vec<String>,
    /// What a script may rely on, as in "--format has the default `text`".
    offers: BTreeSet<String>,
    /// The flags and arguments that must be given.
    required: BTreeSet<String>,
}

/// Tells whether today's command takes all that the release's did.
pub async fn compare(name: &str, release: &Build, today: &Build) -> Result<bool> {
    let (mut commands, mut offers, mut breaks) = (0, 0, Vec::new());
    let mut paths = vec![Vec::new()];
    while let Some(path) = paths.pop() {
        let help = async |build: &Build| output(build.outbox().args(&path).arg("--help")).await;
        let command = [&["outbox".to_owned()], &path[..]].concat().join(" ");
        let old = Help::parse(&help(release).await?);
        ensure!(
            old.offers.contains("--help exists"),
            "cannot read the help of `{command}`; teach the harness its layout"
        );
        let found = match help(today).await {
            Ok(text) => old.breaks(&Help::parse(&text)),
            Err(_) => vec!["the command is gone".to_owned()],
        };
        breaks.extend(found.iter().map(|what| format!("`{command}`: {what}")));
        commands += 1;
        offers += old.offers.len();
        let below = old.commands.into_iter();
        paths.extend(below.map(|word| [path.clone(), vec![word]].concat()));
    }
    for what in &breaks {
        println!("BROKEN  {name}: {what}");
    }
    if breaks.is_empty() {
        println!(
            "ok  {name}: its {commands} commands keep their {offers} flags, arguments, values, defaults and variables"
        );
    }
    Ok(breaks.is_empty())
}

impl Help {
    /// Reads either of clap's layouts: descriptions beside their flags, or below them.
    fn parse(text: &str) -> Self {
        let mut help = Self::default();
        let (mut heading, mut subject, mut arguments) = ("", String::new(), 0);
        for line in text.lines() {
            let words = line.trim();
            let indent = line.len() - line.trim_start().len();
            let head = words.split("  ").next().unwrap_or_default();
            if let Some(usage) = line.strip_prefix("Usage: ") {
                let flags = usage.split(' ').filter(|word| word.starts_with("--"));
                help.required.extend(flags.map(str::to_owned));
            } else if indent == 0 && !words.is_empty() {
                heading = words;
            } else if indent == 2 && heading == "Commands:" {
                help.commands.extend((head != "help").then(|| head.into()));
            } else if indent <= 6 && head.starts_with('-') {
                subject = help.add_flag(head);
            } else if indent == 2 && head.starts_with(['<', '[']) {
                arguments += 1;
                subject = format!("argument {arguments}");
                help.offers.insert(format!("{subject} exists"));
                help.required
                    .extend(head.starts_with('<').then(|| subject.clone()));
            }
            help.add_details(&subject, words);
        }
        help
    }

    /// Takes a line like `-r, --route <TYPE=TOPIC>...`, and gives the flag's long name.
    fn add_flag(&mut self, head: &str) -> String {
        let words = head.split([',', ' ']).filter(|word| !word.is_empty());
        let (names, values): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
        let flag = names.last().copied().unwrap_or_default();
        self.offers
            .extend(names.iter().map(|name| format!("{name} exists")));
        self.offers
            .insert(format!("{flag} takes {} value(s)", values.len()));
        if head.ends_with("...") {
            self.offers.insert(format!("{flag} takes a list"));
        }
        flag.to_owned()
    }

    fn add_details(&mut self, subject: &str, line: &str) {
        let bracket = |label| Some(line.split_once(label)?.1.split_once(']')?.0);
        let mut add = |verb: &str, value: &str| {
            self.offers.insert(format!("{subject} {verb} `{value}`"));
        };
        if let Some(default) = bracket("[default: ") {
            add("has the default", default);
        }
        if let Some(variable) = bracket("[env: ") {
            add("reads", variable.split('=').next().unwrap_or_default());
        }
        let in_a_row = bracket("[possible values: ").into_iter();
        let listed = line
            .strip_prefix("- ")
            .and_then(|item| item.split(':').next());
        for value in in_a_row.flat_map(|row| row.split(", ")).chain(listed) {
            add("accepts", value);
        }
    }

    fn breaks(&self, today: &Self) -> Vec<String> {
        let lost = self.offers.difference(&today.offers);
        let demanded = today.required.difference(&self.required);
        lost.map(|offer| format!("no longer true: {offer}"))
            .chain(demanded.map(|what| format!("{what} is now required")))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Help;

    const BELOW: &str = "Lists

Usage: outbox list [OPTIONS] <ID>

Arguments:
  <ID>
          An id

Options:
      --format <FORMAT>
          How to print it

          Possible values:
          - text: For people
          - json: For programs

          [default: text]

  -u, --url <URL>...
          [env: URL=a]
";

    const BESIDE: &str = "Lists

Usage: outbox list [OPTIONS] [ID]

Arguments:
  [ID]  An id

Options:
      --format <KIND>  How [default: text] [possible values: text, json, csv]
  -u, --url <URL>...   Where [env: URL=b]
      --all            Everything
";

    fn breaks(today: &str) -> Vec<String> {
        Help::parse(BELOW).breaks(&Help::parse(today))
    }

    #[test]
    fn additions_and_another_layout_break_nothing() {
        assert_eq!(breaks(BESIDE), [""; 0]);
    }

    #[test]
    fn each_loss_is_named() {
        for (from, to, expected) in [
            ("json, ", "", "--format accepts `json`"),
            ("default: text", "default: csv", "has the default `text`"),
            (" <KIND>", "", "--format takes 1 value(s)"),
            ("-u, ", "    ", "-u exists"),
            ("...", "", "--url takes a list"),
            ("env: URL", "env: URI", "--url reads `URL`"),
            ("  [ID]  An id", "", "argument 1 exists"),
            ("[OPTIONS]", "[OPTIONS] --all", "--all is now required"),
        ] {
            let found = breaks(&BESIDE.replace(from, to));
            assert!(
                matches!(&found[..], [only] if only.ends_with(expected)),
                "{expected}: {found:?}"
            );
        }
    }
}
