"""How every client of Shellac verifies the API server's certificate."""

import ssl


def like_kubectl(context: ssl.SSLContext) -> ssl.SSLContext:
    """Accept the certificate authorities that kubectl accepts. The chain and the host name are still checked.

    Python 3.13 refuses an authority with no keyUsage extension, which MicroK8s and older EKS clusters have. Earlier
    versions refuse an intermediate authority as the root of trust.
    """
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
