//! An upgrade, a rollback and a second upgrade, under load.

use anyhow::{Context, Result, ensure};

use crate::build::Build;
use crate::checks;
use crate::database::{CONSUMER, OWNER, RELAY, WRITER};
use crate::deployment::{Deployment, EVERY_ROLE, Role};

struct Upgrade<'a> {
    label: String,
    deployment: Deployment<'a>,
    release: &'a Build,
    today: &'a Build,
    /// How many times events have been left held.
    holds: i64,
}

/// Tells whether the promises held. An error means that the release itself did not run.
pub async fn check<'a>(
    name: &str,
    deployment: Deployment<'a>,
    release: &'a Build,
    today: &'a Build,
) -> Result<bool> {
    let label = format!("{name} on {}", deployment.database.kind());
    let logs = format!("the logs are in {}", deployment.logs.display());
    let mut upgrade = Upgrade {
        label: label.clone(),
        deployment,
        release,
        today,
        holds: 0,
    };
    let before = upgrade.release_alone().await;
    before.with_context(|| format!("{label} did not run even before the upgrade; {logs}"))?;
    let outcome = upgrade.forward_and_back().await;
    if let Err(error) = &outcome {
        println!("BROKEN  {label}: {error:#}; {logs}");
    }
    Ok(outcome.is_ok())
}

impl Upgrade<'_> {
    async fn release_alone(&mut self) -> Result<()> {
        let (release, deployment) = (self.release, &mut self.deployment);
        deployment.run(release.service(), OWNER, "migrate").await?;
        // The only time: whatever today's migrations add must bring its own grants.
        deployment.database.grant().await?;
        deployment.start(release, &EVERY_ROLE)?;
        deployment.until_events_flow(&[release]).await?;
        // Also has the release prepare its statements on held events before the tables change.
        self.leave_held(release).await
    }

    async fn forward_and_back(&mut self) -> Result<()> {
        let (release, today) = (self.release, self.today);
        let outcome = self.migrate_under_release().await;
        self.report("it keeps running through today's migrate", outcome)?;
        let outcome = self.side_by_side().await;
        self.report("both builds write, relay and handle side by side", outcome)?;
        let outcome = self.go_on_alone(today).await;
        self.report("today's build goes on from what the release left", outcome)?;

        self.leave_held(today).await?;
        // A build that is rolled back may have had no chance to tidy up.
        self.deployment.kill(today).await?;
        self.deployment.start(release, &EVERY_ROLE)?;
        let outcome = self.go_on_alone(release).await;
        self.report("it runs alone after a rollback", outcome)?;

        let outcome = self.upgrade_again().await;
        self.report("today's build takes over again", outcome)?;
        let outcome = self.check_promises().await;
        let events = self.deployment.database.count("written").await?;
        let what = format!("none of {events} events is lost, reordered or applied twice");
        self.report(&what, outcome)
    }

    fn report(&self, what: &str, outcome: Result<()>) -> Result<()> {
        outcome.with_context(|| format!("expected that {what}"))?;
        println!("ok  {}: {what}", self.label);
        Ok(())
    }

    async fn migrate_under_release(&mut self) -> Result<()> {
        self.migrate().await?;
        self.deployment.until_events_flow(&[self.release]).await?;
        self.release_held(self.release).await?;
        self.leave_held(self.release).await
    }

    /// Only one relay leads, so each is stopped in turn for the other to take over.
    async fn side_by_side(&mut self) -> Result<()> {
        let (release, today) = (self.release, self.today);
        let deployment = &mut self.deployment;
        deployment.start(today, &EVERY_ROLE)?;
        for leader in [release, today] {
            deployment.until_events_flow(&[release, today]).await?;
            deployment.stop(leader, &[Role::Relay]).await?;
            deployment.until_events_flow(&[release, today]).await?;
            deployment.start(leader, &[Role::Relay])?;
        }
        deployment.stop(release, &EVERY_ROLE).await
    }

    /// The one build that runs takes up the other's held events, cursors and remembered ids.
    async fn go_on_alone(&mut self, build: &Build) -> Result<()> {
        self.deployment.until_events_flow(&[build]).await?;
        self.release_held(build).await?;
        self.deployment.stop(build, &[Role::Writer]).await?;
        self.deployment.replay(build).await?;
        let what = "every event is handled";
        (self.deployment.until_count(what, checks::UNHANDLED, 0)).await?;
        checks::effects(self.deployment.database).await?;
        for (user, command) in [
            (RELAY, "status --service order"),
            (RELAY, "doctor --service order"),
            (CONSUMER, "inbox status --consumer billing"),
        ] {
            self.deployment.run(build.outbox(), user, command).await?;
        }
        self.deployment.start(build, &[Role::Writer])?;
        self.deployment.until_events_flow(&[build]).await
    }

    async fn upgrade_again(&mut self) -> Result<()> {
        self.leave_held(self.release).await?;
        self.migrate().await?;
        self.deployment.stop(self.release, &EVERY_ROLE).await?;
        self.deployment.start(self.today, &EVERY_ROLE)?;
        self.go_on_alone(self.today).await
    }

    async fn migrate(&self) -> Result<()> {
        for command in [
            "migrate --service order",
            "inbox migrate --consumer billing",
        ] {
            let outbox = self.today.outbox();
            self.deployment.run(outbox, OWNER, command).await?;
        }
        // This run may never reach the code that uses such a table.
        let tables = self.deployment.database.tables_without_grants().await?;
        ensure!(tables.is_empty(), "no role has a grant on {tables:?}");
        Ok(())
    }

    /// Two orders that the writers do not use: one with a dead event, and one with a gap.
    fn held_orders(&self) -> (i64, i64) {
        (1000 + self.holds, 2000 + self.holds)
    }

    /// Leaves a dead event with another behind it, and two that wait for a missing one.
    async fn leave_held(&mut self, build: &Build) -> Result<()> {
        self.holds += 1;
        let (dead, gap) = self.held_orders();
        let deployment = &mut self.deployment;
        let refuse = format!("INSERT INTO refused VALUES ({dead})");
        deployment.database.execute(&refuse).await?;
        for (user, order) in [
            (WRITER, format!("order {dead}")),
            (OWNER, format!("order {gap} --lose-placed")),
        ] {
            deployment.run(build.service(), user, &order).await?;
        }
        let (topics, letters) = (deployment.topics, self.holds.unsigned_abs());
        let sent = async || Ok(topics.dead_letters()? >= letters);
        deployment.until("a dead letter is sent", sent).await?;
        self.until_held().await
    }

    async fn until_held(&mut self) -> Result<()> {
        let (dead, gap) = self.held_orders();
        let held = format!("billing_inbox WHERE aggregate_id IN ('{dead}', '{gap}') AND state =");
        for (state, count) in [("dead", 1), ("parked", 3)] {
            let what = format!("the inbox holds {count} {state} of orders {dead} and {gap}");
            let rows = format!("{held} '{state}'");
            self.deployment.until_count(&what, &rows, count).await?;
        }
        Ok(())
    }

    /// Retries the dead event and sends the missing one, with the build's own commands.
    async fn release_held(&mut self, build: &Build) -> Result<()> {
        self.until_held().await?;
        let (dead, gap) = self.held_orders();
        let (database, deployment) = (self.deployment.database, &mut self.deployment);
        database.execute("DELETE FROM refused").await?;
        let id = database.number("SELECT id FROM billing_inbox WHERE state = 'dead'");
        let retry = format!("inbox retry --consumer billing {}", id.await?);
        deployment.run(build.outbox(), CONSUMER, &retry).await?;
        let replay = format!("replay --service order --aggregate order {gap} --yes");
        deployment.run(build.outbox(), RELAY, &replay).await?;
        let unhandled = format!("{} AND order_id IN ({dead}, {gap})", checks::UNHANDLED);
        let what = "the dead and the parked events are handled";
        deployment.until_count(what, &unhandled, 0).await
    }

    async fn check_promises(&mut self) -> Result<()> {
        let (today, deployment) = (self.today, &mut self.deployment);
        deployment.stop(today, &[Role::Writer]).await?;
        let what = "every event is handled";
        deployment.until_count(what, checks::UNHANDLED, 0).await?;
        let rest = [Role::Relay, Role::Consumer];
        deployment.stop(today, &rest).await?;
        checks::logs(&deployment.logs)?;
        checks::effects(deployment.database).await?;
        checks::records(deployment.database, &deployment.topics.read()?).await
    }
}
