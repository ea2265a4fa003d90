/// A variable that `scripts/services` exports. Without it the test fails, naming the command.
pub fn service_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; {}", how_to_start(name)))
}

pub(crate) fn how_to_start(variable: &str) -> String {
    let set = match variable.split('_').next() {
        Some("SECURE") => " secure",
        Some("OLDEST") => " oldest",
        Some("MYSQL") => " mysql",
        Some("MARIADB") => " mariadb",
        _ => "",
    };
    format!("run scripts/test, or start the services with: eval \"$(scripts/services start{set})\"")
}

/// A name for a database, topic or group that no other test or run has.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{:012x}", fastrand::u64(..1 << 48))
}
