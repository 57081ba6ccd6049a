//! Which URLs and addresses WebFetch may reach. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

const PRIVATE: &str =
    "which is not on the public internet: the host of this agent has not allowed that";

pub fn host_of(url: &Url, allow_private: bool) -> Result<Host<&str>, String> {
    let ("http" | "https", Some(host)) = (url.scheme(), url.host()) else {
        return Err("only http and https URLs can be fetched".into());
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err("a URL with a user name or a password cannot be fetched".into());
    }
    match host {
        Host::Domain(name)
            if !allow_private
                && name.trim_end_matches('.').rsplit('.').next() == Some("localhost") =>
        {
            Err(format!("{name} is this machine, {PRIVATE}"))
        }
        _ => Ok(host),
    }
}

/// Fails if any of the addresses is private, since the connection may fall back on any of them.
pub fn check(host: &Host<&str>, addresses: &[IpAddr], allow_private: bool) -> Result<(), String> {
    if addresses.is_empty() {
        return Err(format!("{host} has no address"));
    }
    match addresses
        .iter()
        .find(|address| !allow_private && is_private(**address))
    {
        Some(address) => Err(format!("the URL leads to {address}, {PRIVATE}")),
        None => Ok(()),
    }
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 0 | 168, ..]
            | [198, 18 | 19, ..]
    )
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embeds =
        |high: u16, low: u16| is_private_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        // Compatible (with `::` and `::1`), mapped, translated, NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => embeds(high, low),
        // A site's own NAT64, unique local, link-local, site-local and multicast.
        [0x64, 0xff9b, 1, ..] | [0xfc00..=0xfdff | 0xfe80.., ..] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(addresses: &str) -> Vec<IpAddr> {
        addresses
            .split_whitespace()
            .map(|text| text.parse().unwrap())
            .collect()
    }

    #[test]
    fn both_ends_of_each_private_range_are_private() {
        let ends = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 \
            127.0.0.0 127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 \
            192.0.0.0 192.0.255.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 \
            224.0.0.0 255.255.255.255 :: ::1 fc00:: fdff::1 fe80:: febf::1 ff00:: ffff::1 \
            ::ffff:10.0.0.1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:c0a8:101::";
        for address in parse(ends) {
            assert!(is_private(address), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let neighbours = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 \
            126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 \
            191.255.255.255 192.1.0.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 \
            223.255.255.255 2001:db8::1 fbff::1 ::ffff:203.0.113.1 64:ff9b::cb00:7101 2002:cb00:7101::";
        for address in parse(neighbours) {
            assert!(!is_private(address), "{address}");
        }
    }

    #[test]
    fn one_private_address_among_public_ones_is_refused() {
        let host = Host::Domain("pages.test");
        assert_eq!(
            check(&host, &parse("203.0.113.1 2001:db8::1"), false),
            Ok(())
        );
        let mixed = parse("203.0.113.1 10.0.0.1");
        assert!(
            check(&host, &mixed, false)
                .unwrap_err()
                .contains("10.0.0.1")
        );
        assert_eq!(check(&host, &mixed, true), Ok(()));
        assert_eq!(
            check(&host, &[], true),
            Err("pages.test has no address".into())
        );
    }

    #[test]
    fn urls_are_judged_by_scheme_user_and_name() {
        let passes = |url: &str, allow| host_of(&url.parse().unwrap(), allow).is_ok();
        for url in [
            "http://localhost/",
            "http://LOCALHOST./",
            "https://app.localhost/",
        ] {
            assert!(!passes(url, false) && passes(url, true), "{url}");
        }
        for url in [
            "file:///a",
            "ftp://pages.test/",
            "http://me@pages.test/",
            "http://:pw@pages.test/",
        ] {
            assert!(!passes(url, true), "{url}");
        }
        assert!(passes("https://localhost.test/", false) && passes("http://notlocalhost/", false));
    }
}
