//! Claims, matching, settlement and the wallet.
