//! A header whose name is not UTF-8. No Rust client can send one, so this speaks Kafka's protocol.

use crate::inbox::events::{PLACED, placed};
use crate::inbox::rig::Rig;
use outbox_tests::Broker;
use sqlx::Sqlite;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// With its length before it, as a zigzag varint of one or two bytes.
fn field(bytes: &[u8]) -> Vec<u8> {
    let length = bytes.len() * 2;
    let length = if length < 128 {
        vec![length as u8]
    } else {
        vec![length as u8 | 128, (length >> 7) as u8]
    };
    [&length, bytes].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn crc32c(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
    !bytes
        .iter()
        .fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

/// A Produce request of version 3 with one record, for partition 0.
fn request(value: &[u8], header_name: &[u8]) -> Vec<u8> {
    let (no_deltas, one_header) = (vec![0; 3], vec![2]);
    let record = field(
        &[
            no_deltas,
            field(b"a"),
            field(value),
            one_header,
            field(header_name),
            field(b"v"),
        ]
        .concat(),
    );
    let now = chrono::Utc::now().timestamp_millis().to_be_bytes();
    let (no_attributes_or_delta, no_producer, one) = ([0; 6], [0xff; 14], 1_u32.to_be_bytes());
    let checked = [
        &no_attributes_or_delta[..],
        &now,
        &now,
        &no_producer,
        &one,
        &record,
    ]
    .concat();
    let epoch_and_magic = [0, 0, 0, 0, 2];
    let batch = [
        &epoch_and_magic[..],
        &crc32c(&checked).to_be_bytes(),
        &checked,
    ]
    .concat();
    let batch = [&[0; 8][..], &sized(&batch)].concat();
    let key_version_id_and_no_client = [0, 0, 0, 3, 0, 0, 0, 1, 0xff, 0xff];
    let no_transaction_acks_and_timeout = [0xff, 0xff, 0, 1, 0, 1, 0, 0];
    let topic = [&(PLACED.len() as u16).to_be_bytes(), PLACED.as_bytes()].concat();
    let parts = [
        &key_version_id_and_no_client[..],
        &no_transaction_acks_and_timeout,
        &one,
        &topic,
        &one,
        &[0; 4],
        &sized(&batch),
    ];
    sized(&parts.concat())
}

#[tokio::test]
async fn a_header_name_that_is_not_utf8_does_not_keep_its_event_from_being_handled() {
    let rig = Rig::<Sqlite>::on(Broker::private(), 1).await;
    let mut broker = TcpStream::connect(&rig.broker.address).await.unwrap();
    broker
        .write_all(&request(placed("a").record.text().as_bytes(), b"\xff\xfe"))
        .await
        .unwrap();
    let mut answer = vec![0; broker.read_u32().await.unwrap() as usize];
    broker.read_exact(&mut answer).await.unwrap();
    assert_eq!(
        answer[18 + PLACED.len()..][..2],
        [0, 0],
        "the broker's error code"
    );

    let _running = rig.start(rig.inbox());
    rig.expect(&["a1"]).await;
}
