//! Typed handlers, and which one takes an event.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use outbox_contracts::__private::wire_names::DISCARDED;
use outbox_contracts::{Decode, Envelope, EventInfo};
use outbox_writer::__private::Within;
use outbox_writer::Cause;
use sqlx::{Database, Transaction};

use super::error::HandlerError;
use super::received::{Delivery, Received};
use crate::db::pool::Link;
use crate::handling::WITHIN;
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

    /// The event, if its handler takes one at a time.
    fn single(&self) -> Option<&Delivery>;

    fn run(self: Box<Self>, tx: &mut dyn Link) -> Running<'_>;
}

type Typed<DB, T> =
    dyn for<'t> Fn(&'t mut Transaction<'static, DB>, Vec<Received<T>>) -> Running<'t> + Send + Sync;

type Read<T> = fn(&Envelope) -> Result<T, HandlerError>;

struct TypedCall<DB: Database, T> {
    handler: Arc<Typed<DB, T>>,
    read: Read<T>,
    takes_batches: bool,
    events: Vec<Received<T>>,
}

impl<DB: Database, T: Send> Call for TypedCall<DB, T> {
    fn add(&mut self, delivery: Delivery) -> Result<(), HandlerError> {
        let event = (self.read)(&delivery.envelope)?;
        self.events.push(Received { event, delivery });
        Ok(())
    }

    fn single(&self) -> Option<&Delivery> {
        self.events
            .first()
            .filter(|_| !self.takes_batches)
            .map(|event| &event.delivery)
    }

    fn run(self: Box<Self>, tx: &mut dyn Link) -> Running<'_> {
        // An inbox's transactions come from the pool that it was given, so this does not fail.
        match (tx as &mut dyn Any).downcast_mut() {
            Some(tx) => (self.handler)(tx, self.events),
            None => Box::pin(async { Err("the transaction is of another database".into()) }),
        }
    }
}

type NewCall = Arc<dyn Fn() -> Box<dyn Call> + Send + Sync>;

fn calls<DB: Database, T: Send + 'static>(
    takes_batches: bool,
    read: Read<T>,
    handler: Arc<Typed<DB, T>>,
) -> NewCall {
    Arc::new(move || {
        Box::new(TypedCall {
            handler: handler.clone(),
            read,
            takes_batches,
            events: Vec::new(),
        })
    })
}

fn single_calls<DB, T, F>(read: Read<T>, handler: F) -> NewCall
where
    DB: Database,
    T: Send + 'static,
    F: for<'t> HandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
{
    calls::<DB, T>(
        false,
        read,
        Arc::new(move |tx, events| match <[_; 1]>::try_from(events) {
            Ok([event]) => Box::pin(handler.clone()(tx, event)),
            Err(_) => Box::pin(async { Err("the handler takes one event at a time".into()) }),
        }),
    )
}

pub struct Handler {
    /// Its place among the inbox's handlers.
    pub number: usize,
    takes: &'static [EventInfo],
    /// On these it takes every type that has no handler of its own.
    any_on: Vec<String>,
    /// A call may have more than one event.
    pub takes_batches: bool,
    pub new_call: NewCall,
}

impl Handler {
    /// For logs and metrics.
    pub fn name(&self) -> String {
        let types = self.takes.iter().map(|info| info.event_type());
        Vec::from_iter(types.chain(self.any_on.iter().map(String::as_str))).join(",")
    }

    /// Names it in the database. That stays the same when its family gains a member.
    pub fn key(&self) -> String {
        let typed = |info: &EventInfo| {
            format!(
                "{}/{}/{}",
                info.topic().as_str(),
                info.event_type(),
                info.version()
            )
        };
        let key = self
            .takes
            .first()
            .map(typed)
            .or_else(|| self.any_on.first().cloned());
        sanitize::identifier(key.unwrap_or_default().as_bytes())
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let typed = self.takes.iter().map(|info| info.topic().as_str());
        typed.chain(self.any_on.iter().map(String::as_str))
    }
}

#[derive(Clone, Default)]
pub struct Handlers {
    all: Vec<Arc<Handler>>,
    hooks: Vec<NewCall>,
}

impl Handlers {
    pub fn add_single<DB, T, F>(&mut self, handler: F)
    where
        DB: Database,
        T: Decode + Send + 'static,
        F: for<'t> HandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        self.add(
            T::MEMBERS,
            Vec::new(),
            false,
            single_calls(decode::<T>, handler),
        );
    }

    pub fn add_batch<DB, T, F>(&mut self, handler: F)
    where
        DB: Database,
        T: Decode + Send + 'static,
        F: for<'t> BatchHandlerFn<'t, DB, T> + Clone + Send + Sync + 'static,
    {
        let calls = calls::<DB, T>(
            true,
            decode::<T>,
            Arc::new(move |tx, events| Box::pin(handler.clone()(tx, events))),
        );
        self.add(T::MEMBERS, Vec::new(), true, calls);
    }

    pub fn add_any<DB: Database>(
        &mut self,
        topics: Vec<String>,
        handler: impl for<'t> HandlerFn<'t, DB, ()> + Clone + Send + Sync + 'static,
    ) {
        self.add(&[], topics, false, single_calls(|_| Ok(()), handler));
    }

    pub fn add_hook<DB: Database>(
        &mut self,
        hook: impl for<'t> HandlerFn<'t, DB, ()> + Clone + Send + Sync + 'static,
    ) {
        self.hooks.push(single_calls(|_| Ok(()), hook));
    }

    fn add(
        &mut self,
        takes: &'static [EventInfo],
        any_on: Vec<String>,
        takes_batches: bool,
        new_call: NewCall,
    ) {
        self.all.push(Arc::new(Handler {
            number: self.all.len(),
            takes,
            any_on,
            takes_batches,
            new_call,
        }));
    }

    pub fn all(&self) -> &[Arc<Handler>] {
        &self.all
    }

    /// Runs the hooks and then the handler, so that what they publish knows its cause.
    pub async fn run(&self, call: Box<dyn Call>, tx: &mut dyn Link) -> Result<(), HandlerError> {
        let Some(event) = call.single().cloned().map(Arc::new) else {
            return WITHIN
                .scope(Within::BatchHandler, async { call.run(tx).await })
                .await;
        };
        let running = async {
            for hook in &self.hooks {
                let mut hook = hook();
                hook.add((*event).clone())?;
                hook.run(tx).await?;
            }
            call.run(tx).await
        };
        WITHIN
            .scope(Within::Handler(Cause(event.clone())), running)
            .await
    }

    /// A batch handler that would run without the hook, and so perhaps as no tenant or as the wrong one.
    pub fn unhooked(&self) -> Option<&Handler> {
        self.all
            .iter()
            .map(Arc::as_ref)
            .find(|handler| handler.takes_batches && !self.hooks.is_empty())
    }

    fn by_type(&self) -> impl Iterator<Item = (&EventInfo, &Handler)> {
        self.all
            .iter()
            .flat_map(|handler| handler.takes.iter().map(move |info| (info, &**handler)))
    }

    /// An event type or a topic that two handlers would take.
    pub fn duplicate(&self) -> Option<&str> {
        let mut topics = HashSet::new();
        let twice = self
            .all
            .iter()
            .flat_map(|handler| &handler.any_on)
            .find(|topic| !topics.insert(*topic));
        let overlap = |one: &EventInfo, other: &EventInfo| {
            let mut names = other.aliases().iter().copied().chain([other.event_type()]);
            one.topic() == other.topic() && names.any(|name| one.matches(name, other.version()))
        };
        let typed = self.by_type().enumerate().find_map(|(index, (info, _))| {
            self.by_type()
                .take(index)
                .any(|(earlier, _)| overlap(earlier, info))
                .then_some(info.event_type())
        });
        typed.or(twice.map(String::as_str))
    }

    pub fn take_topic(&self, topic: &str) -> bool {
        self.all
            .iter()
            .any(|handler| handler.topics().any(|own| own == topic))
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
        let any = || {
            self.all
                .iter()
                .map(Arc::as_ref)
                .find(|handler| handler.any_on.iter().any(|own| own == topic))
        };
        best.map(|(_, handler)| handler)
            .or_else(any)
            .filter(|_| event_type != DISCARDED)
    }
}

pub fn decode<T: Decode>(envelope: &Envelope) -> Result<T, HandlerError> {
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
