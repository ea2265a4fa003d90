//! What is looked at before anything is sent, and by `doctor`.

use sqlx::{Postgres, Row as _, query};

use super::table::Table;
use crate::error::Error;
use crate::model::existing::layout::Column;
use crate::model::outbox_views::{Check, EventState};
use crate::store::existing::checks::judge_trial;
use crate::store::existing::rows::position;
use crate::store::existing::states;
use crate::store::postgres::array::planned;
use crate::store::traits::existing::Conditions as _;

impl Table {
    /// Row security applies to this role, and no policy plainly shows it every row.
    pub(super) async fn refuse_hidden_rows(&self) -> Result<(), Error> {
        let sql = "SELECT row_security_active(to_regclass($1)) AND (
                       SELECT bool_or(polpermissive AND shows_all) AND bool_and(polpermissive OR shows_all)
                       FROM (SELECT polpermissive, pg_get_expr(polqual, polrelid) = 'true' AS shows_all FROM pg_policy
                             WHERE polrelid = to_regclass($1) AND polcmd IN ('*', 'r') AND EXISTS (
                                 SELECT FROM unnest(polroles) AS role
                                 WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END)) applying
                   ) IS NOT TRUE";
        let hides = query(sql).bind(self.spec.tables.qualified(""));
        match self.connections.fetch_one(hides).await?.try_get(0)? {
            Some(true) => Err(self.spec.refusal(
                "has row-level security, which may hide rows from this role so that they are never sent; give the role BYPASSRLS, or a policy USING (true)",
            )),
            _ => Ok(()),
        }
    }

    /// A change that is rolled back still resets a row's `cmin`, so only the first row may be tried.
    pub(super) async fn mark_on_trial(&self) -> Result<bool, Error> {
        let (shape, pending) = (self.checked_shape().await?, states::pending(&self.spec));
        let columns = format!("{}::text AS outbox_id", shape.column(Column::Id));
        let first = format!("ORDER BY {} LIMIT 1", shape.order());
        let mut rows = Vec::new();
        for row in self.select(&columns, &pending, &first).await? {
            rows.push(position(&self.spec, shape.id_kind(), row.try_get(0)?)?);
        }
        if let [row] = &rows[..] {
            self.refuse_large_object(&shape.has_id(row)).await?;
        }
        let is_it = shape.is_among(&rows);
        let trial = format!(
            "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; {}; SELECT FROM {} WHERE {pending} AND {is_it}; ROLLBACK",
            self.finish(EventState::Published, &is_it),
            self.from()
        );
        let left = self.connections.fetch_all(planned(trial)).await;
        judge_trial::<Postgres>(&self.spec, left.map(|left| !left.is_empty()))?;
        Ok(!rows.is_empty())
    }

    /// Hibernate's `@Lob` puts the text in a large object, and its number in the column.
    async fn refuse_large_object(&self, is_it: &str) -> Result<(), Error> {
        let payload = self.checked_shape().await?.column(Column::Payload);
        let points = format!(
            "{is_it} AND CASE WHEN {payload}::text ~ '^[1-9][0-9]{{4,9}}$' THEN EXISTS (
                 SELECT FROM pg_largeobject_metadata WHERE oid::bigint = {payload}::text::bigint) END"
        );
        match self.select("", &points, "").await?.is_empty() {
            true => Ok(()),
            false => Err(self.spec.refusal(
                "holds the numbers of large objects in place of payloads, as Hibernate's @Lob writes them; have the writers store the text itself",
            )),
        }
    }

    pub(super) async fn check_index(&self) -> sqlx::Result<Check> {
        let (spec, order) = (&self.spec, self.shape().await?.order_column());
        // A table that keeps no sent rows has none to pass over.
        let (Some(state), Some(order)) = (states::state_column(spec), order) else {
            return Ok(Check::new("pending index", None));
        };
        let leading = [state, order]
            .into_iter()
            .filter(|column| *column != Column::Id);
        let indexed = query(
            "SELECT EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
                 WHERE i.indrelid = to_regclass($1) AND i.indisvalid
                   AND (i.indpred IS NOT NULL OR a.attnum = i.indkey[0] AND a.attname = ANY ($2)))",
        )
        .bind(spec.tables.qualified(""))
        .bind(Vec::from_iter(
            leading.map(|column| spec.column_name(column).as_str().to_owned()),
        ));
        let indexed: bool = self.connections.fetch_one(indexed).await?.try_get(0)?;
        let problem = format!(
            "there is none, so each poll reads the whole table; run: CREATE INDEX CONCURRENTLY ON {} ({}) WHERE {}",
            spec.tables.qualified(""),
            states::quoted(spec, order),
            states::pending(spec).trim_start_matches("e.")
        );
        Ok(Check::new("pending index", (!indexed).then_some(problem)))
    }
}
