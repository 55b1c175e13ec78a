//! Making, hashing and comparing secrets.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// 256 random bits as 43 characters that need no escaping anywhere.
pub fn random() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("every supported system has a source of randomness");
    URL_SAFE_NO_PAD.encode(bytes)
}

/// SHA-256, written as PKCE writes it. What is stored this way is random, so it needs no salt.
pub fn hash(secret: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
}

/// Whether two secrets are equal, in a time that depends on neither how nor where they differ.
pub fn equal(a: &str, b: &str) -> bool {
    Sha256::digest(a).as_slice().ct_eq(Sha256::digest(b).as_slice()).into()
}
