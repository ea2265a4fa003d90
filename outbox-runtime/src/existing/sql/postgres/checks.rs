//! What is looked at before anything is sent, and by `doctor`.

use crate::admin::views::Check;
use crate::db::statement::sql;
use crate::db::value::row;
use crate::error::Error;
use crate::existing::layout::Column;
use crate::existing::sql::rows::as_refusal;
use crate::existing::sql::shape::Rows;
use crate::existing::sql::states;
use crate::wire::outgoing::Position;

/// Row security applies to this role, and no policy plainly shows it every row.
pub async fn refuse_hidden_rows(Rows { store, spec, .. }: Rows<'_>) -> Result<(), Error> {
    let hides = sql("SELECT row_security_active(to_regclass($1)) AND (
             SELECT bool_or(polpermissive AND shows_all) AND bool_and(polpermissive OR shows_all)
             FROM (SELECT polpermissive, pg_get_expr(polqual, polrelid) = 'true' AS shows_all FROM pg_policy
                 WHERE polrelid = to_regclass($1) AND polcmd IN ('*', 'r') AND EXISTS (
                     SELECT FROM unnest(polroles) AS role
                     WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(role, 'USAGE') END)) applying
         ) IS NOT TRUE AND to_regclass($1) IS NOT NULL");
    match store.read(hides.bind(spec.tables.qualified(""))).await?.value()? {
        true => Err(spec.refusal(
            "has row-level security, which may hide rows from this role so that they are never sent; give the role BYPASSRLS, or a policy USING (true)",
        )),
        false => Ok(()),
    }
}

/// A change that is rolled back still resets a row's `cmin`, so only the first row may be tried.
pub async fn row_to_try(rows: Rows<'_>) -> Result<Option<Position>, Error> {
    let (shape, pending) = (rows.shape, states::pending(rows.spec));
    let first = format!(
        "SELECT {} AS outbox_id FROM {} WHERE {pending} ORDER BY {} LIMIT 1",
        shape.text(Column::Id),
        rows.from(),
        shape.order()
    );
    let Some(row) = rows
        .positions(rows.query(first))
        .await
        .map_err(as_refusal)?
        .pop()
    else {
        return Ok(None);
    };
    // Hibernate's `@Lob` puts the text in a large object, and its number in the column.
    let (is_it, payload) = (shape.has_id(&row), shape.text(Column::Payload));
    let points = format!(
        "{is_it} AND CASE WHEN {payload} ~ '^[1-9][0-9]{{4,9}}$' THEN EXISTS (
             SELECT FROM pg_largeobject_metadata WHERE oid::bigint = {payload}::bigint) END"
    );
    match rows.select("", &points).await?.rows.is_empty() {
        true => Ok(Some(row)),
        false => Err(rows.spec.refusal(
            "holds the numbers of large objects in place of payloads, as Hibernate's @Lob writes them; have the writers store the text itself",
        )),
    }
}

pub async fn index(
    Rows { store, spec, .. }: Rows<'_>,
    order: Option<Column>,
) -> sqlx::Result<Check> {
    // A table that keeps no sent rows has none to pass over.
    let (Some(state), Some(order)) = (states::state_column(spec), order) else {
        return Ok(Check::new("pending index", None));
    };
    let leading = [state, order]
        .into_iter()
        .filter(|column| *column != Column::Id);
    let indexed = sql("SELECT EXISTS (SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid
         WHERE i.indrelid = to_regclass($1) AND i.indisvalid
           AND (i.indpred IS NOT NULL OR a.attnum = i.indkey[0] AND a.attname = ANY ({first_array})))")
        .bind(spec.tables.qualified(""))
        .rows(leading.map(|column| row! { name: spec.column_name(column).as_str().to_owned() }));
    let indexed: bool = store.read(indexed).await?.value()?;
    let problem = format!(
        "there is none, so each poll reads the whole table; run: CREATE INDEX CONCURRENTLY ON {} ({}) WHERE {}",
        spec.tables.qualified(""),
        states::quoted(spec, order),
        states::pending(spec).trim_start_matches("e.")
    );
    Ok(Check::new("pending index", (!indexed).then_some(problem)))
}
