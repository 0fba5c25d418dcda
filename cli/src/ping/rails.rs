//! Opens this node's rails.

use nicsel::edge::datagram::{Socket, Verbs, obstacle};
use nicsel::ping::{MOST_RAILS, Rail, Record, Untested};
use nicsel::text::Label;
use nicsel::{Nic, Selection};

/// Gives a socket for each rail that it adds to `record`. `verbs` is the library, or why it cannot be used.
pub fn open<'a>(survey: &Selection, verbs: Result<&'a Verbs, &str>, record: &mut Record) -> Vec<Socket<'a>> {
    let name = |device: &Label, port| Label::from(format!("{}:{port}", device.as_str()));
    let dead = survey.rejected.iter().filter(|port| port.reason.is_fault());
    record.dead = dead.map(|port| name(&port.device, port.port)).collect();
    record.untested.extend(survey.failure().map(|why| Untested { port: None, why: why.into() }));

    let mut sockets = Vec::new();
    for nic in &survey.nics {
        let port = name(&nic.device, nic.port);
        match open_one(nic, verbs, sockets.len()) {
            Ok(socket) => {
                record.rails.push(Rail { port, plane: nic.plane, endpoint: socket.endpoint() });
                sockets.push(socket);
            }
            Err(why) => record.untested.push(Untested { port: Some(port), why: why.into() }),
        }
    }
    sockets
}

fn open_one<'a>(
    nic: &Nic,
    verbs: Result<&'a Verbs, &str>,
    already_open: usize,
) -> Result<Socket<'a>, String> {
    if let Some(obstacle) = obstacle(nic.kind) {
        return Err(obstacle);
    }
    if already_open == MOST_RAILS {
        return Err(format!("ping takes {MOST_RAILS} rails at most; choose them with --include"));
    }
    verbs?.open(nic).map_err(|error| error.to_string())
}
