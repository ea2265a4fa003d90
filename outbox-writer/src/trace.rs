//! W3C trace context, on its way from `publish` to the handler.

use tracing::Span;

/// The trace id within a `traceparent`, if that is well formed.
pub fn trace_id(traceparent: &str) -> Option<&str> {
    let id = traceparent.split('-').nth(1)?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

/// The `traceparent` and `tracestate` of `span`, or of the current span if that one is disabled.
#[cfg(feature = "opentelemetry")]
pub fn context_of(span: &Span) -> Option<(String, Option<String>)> {
    use opentelemetry::trace::TraceContextExt;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    let contexts = [span.context(), opentelemetry::Context::current()];
    let mut spans = contexts
        .iter()
        .map(|each| each.span().span_context().clone());
    let span = spans.find(|span| span.is_valid())?;
    let (trace, id, flags) = (span.trace_id(), span.span_id(), span.trace_flags());
    let state = Some(span.trace_state().header()).filter(|state| !state.is_empty());
    Some((format!("00-{trace}-{id}-{:02x}", flags.to_u8()), state))
}

#[cfg(not(feature = "opentelemetry"))]
pub fn context_of(_: &Span) -> Option<(String, Option<String>)> {
    None
}

/// How a span belongs to a trace.
#[derive(Clone, Copy, Debug)]
pub enum Relation {
    /// It has one parent.
    Child,
    /// It handles many events, each with a trace of its own.
    Link,
}

/// Makes `span`, which must not have been entered yet, a part of the given trace. A malformed
/// context is ignored, as the W3C asks.
#[cfg(feature = "opentelemetry")]
pub fn join(span: &Span, relation: Relation, traceparent: &str, tracestate: Option<&str>) {
    use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId};
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    let parse = || {
        let mut parts = traceparent.split('-').skip(2);
        Some(SpanContext::new(
            TraceId::from_hex(trace_id(traceparent)?).ok()?,
            SpanId::from_hex(parts.next()?).ok()?,
            TraceFlags::new(u8::from_str_radix(parts.next()?, 16).ok()?),
            true,
            tracestate
                .and_then(|state| state.parse().ok())
                .unwrap_or_default(),
        ))
    };
    match (parse().filter(SpanContext::is_valid), relation) {
        (Some(parent), Relation::Child) => {
            // Fails only when the span is disabled or nothing exports it.
            let _ = span.set_parent(opentelemetry::Context::new().with_remote_span_context(parent));
        }
        (Some(publisher), Relation::Link) => span.add_link(publisher),
        (None, _) => {}
    }
}

/// Without the feature there is no trace to join.
#[cfg(not(feature = "opentelemetry"))]
pub fn join(_: &Span, _: Relation, _: &str, _: Option<&str>) {}
