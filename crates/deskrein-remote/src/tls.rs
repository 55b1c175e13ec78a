//! Loading a certificate, and making one.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use crate::{Secret, Settings};

/// Apple's systems refuse a certificate that lasts over 825 days.
const DAYS: u32 = 820;
const DAY: Duration = Duration::from_secs(86_400);

/// What the settings ask for, if they name a certificate.
pub fn configuration(settings: &Settings) -> Result<Option<Arc<ServerConfig>>> {
    let (Some(chain_file), Some(key_file)) = (&settings.certificate, &settings.private_key) else {
        return Ok(None);
    };
    let name = |path: &Path| quote(&path.to_string_lossy());
    let read = |path: &Path| {
        let mut bytes = std::fs::read(path)
            .map_err(|cause| Error::io(format_args!("read {}", name(path)), &cause))?;
        // PEM is ASCII, so this leaves the same of UTF-16 and of a file with a BOM.
        bytes.retain(|byte| (1..0x80).contains(byte));
        Ok::<_, Error>(bytes)
    };
    let lacks = |path: &Path, what| Error::invalid(format!("{} holds no {what}.", name(path)));
    let chain: Option<Vec<_>> =
        CertificateDer::pem_slice_iter(&read(chain_file)?).map(|one| one.ok()).collect();
    let chain = chain.filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| lacks(chain_file, "certificate in PEM form"))?;
    let key = PrivateKeyDer::from_pem_slice(&read(key_file)?)
        .map_err(|_| lacks(key_file, "private key in PEM form without a password"))?;

    #[expect(
        deprecated,
        reason = "aws-lc has post-quantum key exchange, but takes minutes to build"
    )]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let made = ServerConfig::builder_with_provider(ring)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    let mut config = made.map_err(|cause| {
        let (key, chain) = (name(key_file), name(chain_file));
        Error::invalid(format!("{key} is not a usable key for {chain}: {cause}."))
    })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Some(Arc::new(config)))
}

/// A certificate that vouches for itself.
pub struct SelfSigned {
    /// The certificate, as PEM.
    pub certificate: String,
    /// Its key, as PEM.
    pub key: Secret,
    /// Its SHA-256, for the person to compare on the other device.
    pub fingerprint: String,
}

/// A new certificate for these host names and addresses.
pub fn self_signed(names: Vec<String>) -> Result<SelfSigned> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + UNIX_EPOCH.elapsed().unwrap_or_default();
    let make = || {
        let (key, mut params) = (KeyPair::generate()?, CertificateParams::new(names)?);
        params.distinguished_name.push(DnType::CommonName, "deskrein");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        (params.not_before, params.not_after) = (now - DAY, now + DAY * DAYS);
        Ok::<_, rcgen::Error>((params.self_signed(&key)?, key))
    };
    let (certificate, key) = make().map_err(|cause| {
        Error::new(Code::IoError, format!("Cannot make a certificate: {cause}."))
    })?;
    let digest = Sha256::digest(certificate.der());
    Ok(SelfSigned {
        certificate: pem("CERTIFICATE", certificate.der()),
        key: Secret::new(pem("PRIVATE KEY", &key.serialize_der())),
        fingerprint: Vec::from_iter(digest.iter().map(|byte| format!("{byte:02X}"))).join(":"),
    })
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}
