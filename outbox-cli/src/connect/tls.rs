//! TLS to a database whose URL names an authority, which is then the only one that counts.
//!
//! sqlx would also trust every authority of the system, would read only the first of a bundle, and would
//! check none in most modes. So it is given a socket within this process, and the TLS is done here.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, ensure};
use outbox_runtime::sqlx;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio_native_tls::native_tls::{self, Certificate, Identity};
use tokio_native_tls::{TlsConnector, TlsStream};

use super::url::TlsFiles;

/// The two protocols start TLS in different ways.
pub enum Protocol {
    Postgres,
    MySql { password: Vec<u8> },
}

pub struct Server {
    pub protocol: Protocol,
    pub host: String,
    pub port: u16,
    /// What its certificate must say, if that is checked.
    pub name: String,
    pub checks_name: bool,
}

pub struct Tunnel {
    /// Has the socket, under the name that PostgreSQL's clients look for.
    pub folder: PathBuf,
    pub socket: PathBuf,
    failure: Arc<Mutex<Option<sqlx::Error>>>,
}

impl Tunnel {
    pub fn open(server: Server, files: &TlsFiles) -> anyhow::Result<Self> {
        let (connector, name) = (
            connector(files, server.checks_name)?,
            format!("outbox-{}", uuid::Uuid::new_v4().simple()),
        );
        // Linux has sockets with no file, which also serve where no folder can be written.
        let folder = match cfg!(target_os = "linux") {
            true => PathBuf::from(format!("\0{name}")),
            false => std::fs::create_dir(Path::new("/tmp").join(&name))
                .map(|()| Path::new("/tmp").join(name))?,
        };
        let socket = folder.join(format!(".s.PGSQL.{}", server.port));
        let (listener, server, failure) = (
            UnixListener::bind(&socket)?,
            Arc::new(server),
            Arc::default(),
        );
        let tunnel = Self {
            folder,
            socket,
            failure: Arc::clone(&failure),
        };
        tokio::spawn(async move {
            let is_ours = |client: &UnixStream| {
                client
                    .peer_cred()
                    .is_ok_and(|peer| peer.pid() == Some(std::process::id().cast_signed()))
            };
            loop {
                match listener.accept().await {
                    Ok((client, _)) if is_ours(&client) => drop(tokio::spawn(serve(
                        client,
                        server.clone(),
                        connector.clone(),
                        failure.clone(),
                    ))),
                    Ok(_) => {}
                    Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
                }
            }
        });
        Ok(tunnel)
    }

    /// Why the last connection was not made. sqlx sees only that it was closed.
    pub fn take_failure(&self) -> Option<sqlx::Error> {
        self.failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }
}

fn connector(files: &TlsFiles, checks_name: bool) -> anyhow::Result<TlsConnector> {
    // sqlx also takes the PEM itself in the place of a path.
    let read = |path: &str| {
        match path.trim_start().starts_with("-----BEGIN") {
        true => Ok(path.as_bytes().to_vec()),
        false => std::fs::read(path).context("cannot read the authority, certificate or key that is named for the database; check its path"),
    }
    };
    let authorities = Certificate::stack_from_pem(&read(&files.authority)?).unwrap_or_default();
    ensure!(
        !authorities.is_empty(),
        "the authority that is named for the database has no certificate; give a file in PEM"
    );
    let mut builder = native_tls::TlsConnector::builder();
    builder
        .disable_built_in_roots(true)
        .danger_accept_invalid_hostnames(!checks_name);
    for authority in authorities {
        builder.add_root_certificate(authority);
    }
    if let Some((certificate, key)) = &files.identity {
        builder.identity(
            Identity::from_pkcs8(&read(certificate)?, &read(key)?)
                .context("cannot use the client's certificate; give its key in PKCS #8")?,
        );
    }
    Ok(builder.build()?.into())
}

async fn serve(
    mut client: UnixStream,
    server: Arc<Server>,
    connector: TlsConnector,
    failure: Arc<Mutex<Option<sqlx::Error>>>,
) {
    // It is longer than any caller waits.
    let connected = tokio::time::timeout(
        std::time::Duration::from_secs(30),
        connect(&mut client, &server, &connector),
    )
    .await;
    match connected {
        Ok(Ok(mut tls)) => drop(
            tokio::io::copy_bidirectional_with_sizes(&mut client, &mut tls, 1 << 16, 1 << 16).await,
        ),
        Ok(Err(error)) => {
            tracing::warn!("cannot connect to the database: {error}");
            *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        }
        Err(_) => {}
    }
}

async fn connect(
    client: &mut UnixStream,
    server: &Server,
    connector: &TlsConnector,
) -> sqlx::Result<TlsStream<TcpStream>> {
    let mut tcp = TcpStream::connect((server.host.trim_matches(['[', ']']), server.port)).await?;
    tcp.set_nodelay(true)?;
    let no_tls =
        || sqlx::Error::Tls("the server has no TLS, and the URL names an authority".into());
    let handshake = async |tcp| {
        connector
            .connect(server.name.trim_matches(['[', ']']), tcp)
            .await
            .map_err(|error| sqlx::Error::Tls(error.into()))
    };
    let Protocol::MySql { password } = &server.protocol else {
        // The length of an `SSLRequest`, and its code.
        tcp.write_all(&[0, 0, 0, 8, 4, 210, 22, 47]).await?;
        return if tcp.read_u8().await? == b'S' {
            handshake(tcp).await
        } else {
            Err(no_tls())
        };
    };

    const CLIENT_SSL: u8 = 0x08;
    let (_, greeting) = read_packet(&mut tcp).await?;
    client.write_all(&packet(0, &greeting)).await?;
    let (_, mut login) = read_packet(client).await?;
    // The server's flags follow its version, a connection id, eight bytes of salt and a filler.
    let flags = greeting
        .iter()
        .position(|byte| *byte == 0)
        .and_then(|end| greeting.get(end + 15));
    if login.len() < 32 || flags.is_none_or(|flags| flags & CLIENT_SSL == 0) {
        return Err(no_tls());
    }
    // The start of the login, with that flag, is the request for TLS.
    login[1] |= CLIENT_SSL;
    tcp.write_all(&packet(1, &login[..32])).await?;
    let mut tls = handshake(tcp).await?;
    tls.write_all(&packet(2, &login)).await?;
    loop {
        let (number, answer) = read_packet(&mut tls).await?;
        // Under TLS `caching_sha2_password` wants the password itself, and sqlx would ask for a key.
        if answer == [1, 4] {
            tls.write_all(&packet(
                number.wrapping_add(1),
                &[password, &[0][..]].concat(),
            ))
            .await?;
            continue;
        }
        client.write_all(&packet(number, &answer)).await?;
        match answer.first() {
            // Another way of logging in, to which sqlx replies.
            Some(0xfe) => {
                tls.write_all(&packet(
                    number.wrapping_add(1),
                    &read_packet(client).await?.1,
                ))
                .await?
            }
            Some(1) => {}
            _ => return Ok(tls),
        }
    }
}

/// One of MySQL's, with its number.
async fn read_packet(from: &mut (impl AsyncRead + Unpin)) -> io::Result<(u8, Vec<u8>)> {
    let [low, high, 0, number] = from.read_u32_le().await?.to_le_bytes() else {
        return Err(ErrorKind::InvalidData.into());
    };
    let mut body = vec![0; u16::from_le_bytes([low, high]).into()];
    from.read_exact(&mut body).await?;
    Ok((number, body))
}

fn packet(number: u8, body: &[u8]) -> Vec<u8> {
    [&body.len().to_le_bytes()[..3], &[number], body].concat()
}
