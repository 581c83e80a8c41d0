from . import oidc as oidc
