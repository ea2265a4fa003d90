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

type Call<'t> = BoxFuture<'t, Result<(), HandlerError>>;
type Erased = dyn for<'t> Fn(&'t mut dyn Link, Delivery) -> Call<'t> + Send + Sync;

pub struct Handler {
    /// Its place among the inbox's handlers.
    pub number: usize,
    pub takes: &'static [EventInfo],
    /// It shares no transaction.
    pub runs_alone: bool,
    pub call: Box<Erased>,
}

impl Handler {
    /// For logs and metrics.
    pub fn name(&self) -> String {
        let types: Vec<&str> = self.takes.iter().map(EventInfo::event_type).collect();
        types.join(",")
    }
}

#[derive(Clone, Default)]
pub struct Handlers(Vec<Arc<Handler>>);

impl Handlers {
    pub fn add<DB, T, F>(&mut self, handler: F, runs_alone: bool)
    where
        DB: Database,
        T: Decode + 'static,
        F: for<'t> HandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        let call: Box<Erased> = Box::new(move |tx, delivery| {
            match transaction_of::<DB>(tx).and_then(|tx| Ok((tx, decode(&delivery.envelope)?))) {
                Ok((tx, event)) => Box::pin(handler.clone()(tx, Received { event, delivery })),
                Err(error) => Box::pin(std::future::ready(Err(error))),
            }
        });
        self.0.push(Arc::new(Handler {
            number: self.0.len(),
            takes: T::MEMBERS,
            runs_alone,
            call,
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

/// An inbox's transactions come from the pool that it was given, so this does not fail.
fn transaction_of<DB: Database>(
    link: &mut dyn Link,
) -> Result<&mut Transaction<'static, DB>, HandlerError> {
    (link as &mut dyn Any)
        .downcast_mut()
        .ok_or_else(|| "the transaction is of another database".into())
}
