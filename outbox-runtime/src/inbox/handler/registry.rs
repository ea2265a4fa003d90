//! Typed handlers, and which one takes an event.

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use outbox_contracts::__private::wire_names::DISCARDED;
use outbox_contracts::{Decode, Envelope, EventInfo};
use sqlx::{Database, Transaction};

use super::error::HandlerError;
use super::received::{Delivery, Received};
use crate::db::pool::Link;
use crate::inbox::sanitize;

/// Names a handler's future, so that it can be required to be `Send`. Every fitting async closure
/// and function implements it.
pub trait HandlerFn<'t, DB: Database, T>:
    FnOnce(&'t mut Transaction<'static, DB>, Received<T>) -> Self::Future
{
    /// What a call returns.
    type Future: Future<Output = Result<(), HandlerError>> + Send + 't;
}

impl<'t, DB: Database, T, F, Fut> HandlerFn<'t, DB, T> for F
where
    F: FnOnce(&'t mut Transaction<'static, DB>, Received<T>) -> Fut,
    Fut: Future<Output = Result<(), HandlerError>> + Send + 't,
{
    type Future = Fut;
}

/// As [`HandlerFn`], for [`Inbox::on_batch`](crate::Inbox::on_batch).
pub trait BatchHandlerFn<'t, DB: Database, T>:
    FnOnce(&'t mut Transaction<'static, DB>, Vec<Received<T>>) -> Self::Future
{
    /// What a call returns.
    type Future: Future<Output = Result<(), HandlerError>> + Send + 't;
}

impl<'t, DB: Database, T, F, Fut> BatchHandlerFn<'t, DB, T> for F
where
    F: FnOnce(&'t mut Transaction<'static, DB>, Vec<Received<T>>) -> Fut,
    Fut: Future<Output = Result<(), HandlerError>> + Send + 't,
{
    type Future = Fut;
}

type Running<'t> = BoxFuture<'t, Result<(), HandlerError>>;

/// One call of a handler, while its events are gathered.
pub trait Call: Send {
    /// Fails if the event does not fit the handler's type, which so is known before any other runs.
    fn add(&mut self, delivery: Delivery) -> Result<(), HandlerError>;

    fn run(self: Box<Self>, tx: &mut dyn Link) -> Running<'_>;
}

type Typed<DB, T> =
    dyn for<'t> Fn(&'t mut Transaction<'static, DB>, Vec<Received<T>>) -> Running<'t> + Send + Sync;

struct TypedCall<DB: Database, T> {
    handler: Arc<Typed<DB, T>>,
    events: Vec<Received<T>>,
}

impl<DB: Database, T: Decode + Send> Call for TypedCall<DB, T> {
    fn add(&mut self, delivery: Delivery) -> Result<(), HandlerError> {
        let event = decode(&delivery.envelope)?;
        self.events.push(Received { event, delivery });
        Ok(())
    }

    fn run(self: Box<Self>, tx: &mut dyn Link) -> Running<'_> {
        // An inbox's transactions come from the pool that it was given, so this does not fail.
        match (tx as &mut dyn Any).downcast_mut() {
            Some(tx) => (self.handler)(tx, self.events),
            None => Box::pin(async { Err("the transaction is of another database".into()) }),
        }
    }
}

pub struct Handler {
    /// Its place among the inbox's handlers.
    pub number: usize,
    pub takes: &'static [EventInfo],
    /// A call may have more than one event.
    pub takes_batches: bool,
    pub new_call: Box<dyn Fn() -> Box<dyn Call> + Send + Sync>,
}

impl Handler {
    /// For logs and metrics.
    pub fn name(&self) -> String {
        let types: Vec<&str> = self.takes.iter().map(EventInfo::event_type).collect();
        types.join(",")
    }

    /// Names it in the database. That stays the same when its family gains a member.
    pub fn key(&self) -> String {
        let first = self.takes.first();
        let key = first.map(|info| {
            format!(
                "{}/{}/{}",
                info.topic().as_str(),
                info.event_type(),
                info.version()
            )
        });
        sanitize::identifier(key.unwrap_or_default().as_bytes())
    }
}

#[derive(Clone, Default)]
pub struct Handlers(Vec<Arc<Handler>>);

impl Handlers {
    pub fn add_single<DB, T, F>(&mut self, handler: F)
    where
        DB: Database,
        T: Decode + Send + 'static,
        F: for<'t> HandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        self.add::<DB, T>(
            false,
            Arc::new(move |tx, events| match <[_; 1]>::try_from(events) {
                Ok([event]) => Box::pin(handler.clone()(tx, event)),
                Err(_) => Box::pin(async { Err("the handler takes one event at a time".into()) }),
            }),
        );
    }

    pub fn add_batch<DB, T, F>(&mut self, handler: F)
    where
        DB: Database,
        T: Decode + Send + 'static,
        F: for<'t> BatchHandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        self.add::<DB, T>(
            true,
            Arc::new(move |tx, events| Box::pin(handler.clone()(tx, events))),
        );
    }

    fn add<DB: Database, T: Decode + Send + 'static>(
        &mut self,
        takes_batches: bool,
        handler: Arc<Typed<DB, T>>,
    ) {
        self.0.push(Arc::new(Handler {
            number: self.0.len(),
            takes: T::MEMBERS,
            takes_batches,
            new_call: Box::new(move || {
                Box::new(TypedCall {
                    handler: handler.clone(),
                    events: Vec::new(),
                })
            }),
        }));
    }

    pub fn all(&self) -> &[Arc<Handler>] {
        &self.0
    }

    fn by_type(&self) -> impl Iterator<Item = (&EventInfo, &Handler)> {
        self.0
            .iter()
            .flat_map(|handler| handler.takes.iter().map(move |info| (info, &**handler)))
    }

    /// An event type that two handlers would take.
    pub fn duplicate(&self) -> Option<&EventInfo> {
        let overlap = |one: &EventInfo, other: &EventInfo| {
            let mut names = other.aliases().iter().copied().chain([other.event_type()]);
            one.topic() == other.topic() && names.any(|name| one.matches(name, other.version()))
        };
        self.by_type().enumerate().find_map(|(index, (info, _))| {
            self.by_type()
                .take(index)
                .any(|(earlier, _)| overlap(earlier, info))
                .then_some(info)
        })
    }

    pub fn take_topic(&self, topic: &str) -> bool {
        self.by_type()
            .any(|(info, _)| info.topic().as_str() == topic)
    }

    /// Gives `None` for a type that this consumer has no interest in.
    pub fn find(&self, topic: &str, envelope: &Envelope) -> Option<&Handler> {
        let Envelope {
            event_type,
            event_version,
            ..
        } = envelope;
        let of_type = self.by_type().filter(|(info, _)| {
            info.topic().as_str() == topic && info.matches(event_type, info.version())
        });
        // A handler of another version refuses it, since passing it by would lose a wanted event.
        let best = of_type.max_by_key(|(info, _)| info.version() == *event_version);
        best.map(|(_, handler)| handler)
            .filter(|_| event_type != DISCARDED)
    }
}

fn decode<T: Decode>(envelope: &Envelope) -> Result<T, HandlerError> {
    let Envelope {
        event_type,
        event_version,
        payload,
        ..
    } = envelope;
    let problem = match T::decode(event_type, *event_version, payload.get()) {
        Some(Ok(event)) => return Ok(event),
        Some(Err(error)) => {
            format!("the payload does not fit {event_type}: {error}; fix the type")
        }
        None => format!("no handler takes version {event_version} of {event_type}; add one"),
    };
    Err(HandlerError::permanent(format!(
        "{problem} and retry the event, or skip it"
    )))
}
