"""The secret that a learner shares with its actors, for `relay`."""

import datetime


def make() -> bytes:
  """Returns a new private key and its self-signed certificate, in PEM."""
  # Only the `ray` extra asks for this package.
  from cryptography import x509
  from cryptography.hazmat.primitives import serialization
  from cryptography.hazmat.primitives.asymmetric import ed25519

  key = ed25519.Ed25519PrivateKey.generate()
  name = x509.Name.from_rfc4514_string("CN=opre")
  certificate = x509.CertificateBuilder(
    issuer_name=name,
    subject_name=name,
    public_key=key.public_key(),
    serial_number=x509.random_serial_number(),
    # It ends with its launch, and so need not depend on any machine's clock.
    not_valid_before=datetime.datetime(1970, 1, 1),
    not_valid_after=datetime.datetime(9999, 12, 31),
  ).sign(key, None)
  pem = serialization.Encoding.PEM
  return certificate.public_bytes(pem) + key.private_bytes(
    pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
  )
