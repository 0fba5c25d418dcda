//! Text for a shell to read.

/// `NAME=value`, quoted so that a POSIX shell reads the value as it is.
pub fn assignment(name: &str, value: &str) -> String {
    // zsh expands a value that starts with "=".
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.,:/=".contains(&byte))
        && !value.starts_with('=');
    if is_plain { format!("{name}={value}") } else { format!("{name}='{}'", value.replace('\'', r"'\''")) }
}
