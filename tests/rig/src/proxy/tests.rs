//! Each fault, seen from both ends of a connection.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::Proxy;
use crate::PATIENCE;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn start() -> (Proxy, TcpListener) {
    let (listener, address) = listen().await;
    (Proxy::forward("127.0.0.1:0", &address).await, listener)
}

/// The client's end and the server's, of a connection that is seen to work.
async fn connect(proxy: &Proxy, listener: &TcpListener) -> (TcpStream, TcpStream) {
    let mut client = TcpStream::connect(&proxy.address).await.unwrap();
    let accepted = timeout(PATIENCE, listener.accept()).await;
    let mut server = accepted.unwrap().unwrap().0;
    passes(&mut client, &mut server, "ping").await;
    passes(&mut server, &mut client, "pong").await;
    (client, server)
}

async fn send(from: &mut TcpStream, text: &str) {
    from.write_all(text.as_bytes()).await.unwrap();
}

/// Empty once the connection is closed.
async fn receive(to: &mut TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = timeout(PATIENCE, to.read_buf(&mut bytes)).await.unwrap();
    String::from_utf8(bytes).unwrap()
}

async fn passes(from: &mut TcpStream, to: &mut TcpStream, text: &str) {
    send(from, text).await;
    assert_eq!(receive(to).await, text);
}

/// Neither a byte nor the end of the stream.
async fn hears_nothing(end: &mut TcpStream) -> bool {
    let heard = timeout(Duration::from_millis(100), end.read_u8());
    heard.await.is_err()
}

#[tokio::test]
async fn a_silenced_connection_never_passes_or_closes_while_new_ones_work() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.silence();
    connect(&proxy, &listener).await;
    send(&mut client, "request").await;
    send(&mut server, "answer").await;
    proxy.cut();
    proxy.restore();
    assert!(hears_nothing(&mut client).await);
    drop(client);
    assert!(hears_nothing(&mut server).await);
}

#[tokio::test]
async fn closing_the_silenced_connections_spares_the_others() {
    let (proxy, listener) = start().await;
    let (mut silenced, mut its_server) = connect(&proxy, &listener).await;
    proxy.silence();
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.close_silenced();
    assert_eq!(receive(&mut silenced).await, "");
    assert_eq!(receive(&mut its_server).await, "");
    passes(&mut client, &mut server, "still here").await;
}

#[tokio::test]
async fn silence_for_all_holds_new_connections_too_until_it_is_restored() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.silence_all();
    let mut late = TcpStream::connect(&proxy.address).await.unwrap();
    send(&mut late, "late").await;
    send(&mut client, "request").await;
    assert!(hears_nothing(&mut server).await);
    let early = timeout(Duration::from_millis(100), listener.accept());
    assert!(early.await.is_err());
    proxy.restore();
    assert_eq!(receive(&mut server).await, "request");
    let mut second = listener.accept().await.unwrap().0;
    assert_eq!(receive(&mut second).await, "late");
}

#[tokio::test]
async fn only_the_first_connection_to_send_the_bytes_goes_silent() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.silence_on("UPDATE");
    passes(&mut client, &mut server, "SELECT; UPD").await;
    send(&mut client, "ATE").await;
    assert!(hears_nothing(&mut server).await);
    let (mut client, mut server) = connect(&proxy, &listener).await;
    passes(&mut client, &mut server, "UPDATE").await;
    assert_eq!(proxy.triggered(), 1);
}

#[tokio::test]
async fn a_request_whose_reply_is_cut_reaches_the_server() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.cut_reply_to("COMMIT");
    passes(&mut client, &mut server, "COMMIT").await;
    send(&mut server, "done").await;
    assert_eq!(receive(&mut client).await, "");
}

#[tokio::test]
async fn a_cut_however_brief_drops_the_answers_that_were_held_back() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    proxy.mute();
    passes(&mut client, &mut server, "request").await;
    send(&mut server, "answer").await;
    assert!(hears_nothing(&mut client).await);
    proxy.cut();
    proxy.restore();
    assert_eq!(receive(&mut client).await, "");
}

#[tokio::test]
async fn only_new_connections_are_redirected() {
    let (proxy, listener) = start().await;
    let (mut client, mut server) = connect(&proxy, &listener).await;
    let (other, address) = listen().await;
    proxy.redirect(&format!("postgres://someone@{address}/postgres"));
    connect(&proxy, &other).await;
    passes(&mut client, &mut server, "still here").await;
}
