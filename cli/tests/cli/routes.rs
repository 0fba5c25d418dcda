//! The routes of the real kernel, in a network namespace that the test makes.

use std::process::Command;

use crate::finish;

/// `$0` is the command, and `$1` the mode. The destinations 198.51.100.N are through object N.
const SCRIPT: &str = "
    ip link add rail0 type veth peer name rail1
    ip link set rail0 up
    ip link set rail1 up
    ip address add 192.0.2.1/25 dev rail0
    ip address add 192.0.2.129/25 dev rail1
    ip address add 2001:db8::1/64 dev rail0 nodad
    ip link set lo up
    # An object needs a carrier, which the kernel notes a moment after the link is up.
    for try in $(seq 100); do
        [ $(ip -o link show | grep -c 'state UP') = 2 ] && break
        sleep 0.1
    done
    ip nexthop add id 1 via 192.0.2.9 dev rail0
    ip nexthop add id 2 via 192.0.2.139 dev rail1
    ip nexthop add id 3 group 1/2
    ip nexthop add id 4 dev rail1
    ip nexthop add id 5 via 2001:db8::9 dev rail0
    ip nexthop add id 6 blackhole
    for id in 1 3 4 5 6; do ip route add 198.51.100.$id/32 nhid $id; done
    ip route add 2001:db8:5::/64 nhid 5
    echo $1 >/proc/sys/net/ipv4/nexthop_compat_mode
    \"$0\" capture";

#[test]
#[ignore = "needs the right to make namespaces, and ip"]
fn routes_through_next_hop_objects_are_read_in_a_namespace() {
    for compat_mode in ["1", "0"] {
        let mut command = Command::new("unshare");
        command.args(["--net", "sh", "-ec", SCRIPT, env!("CARGO_BIN_EXE_nicsel"), compat_mode]);
        let capture =
            finish(command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")).exits(0).json();
        let describe = |route: &serde_json::Value| {
            ["destination", "interface", "gateway"].map(|key| route[key].as_str().unwrap_or("-")).join(" ")
        };
        let mut routes: Vec<String> =
            capture["machine"]["routes"].as_array().unwrap().iter().map(describe).collect();
        routes.retain(|route| route.starts_with("198.51.100.") || route.starts_with("2001:db8:5:"));
        routes.sort();
        let expected = [
            "198.51.100.1/32 rail0 192.0.2.9",
            "198.51.100.3/32 rail0 192.0.2.9",
            "198.51.100.3/32 rail1 192.0.2.139",
            "198.51.100.4/32 rail1 -",
            "198.51.100.5/32 rail0 2001:db8::9",
            "2001:db8:5::/64 rail0 2001:db8::9",
        ];
        assert_eq!(routes, expected, "nexthop_compat_mode={compat_mode}");
    }
}
