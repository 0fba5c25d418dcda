//! Opens this node's rails.

use nicsel::{Nic, Selection};

use super::datagram::{Socket, Verbs, obstacle};
use super::{MOST_RAILS, Record};

/// Gives a socket for each rail that it adds to `record`. `verbs` is the library, or why it cannot be used.
pub fn open<'a>(survey: &Selection, verbs: Result<&'a Verbs, &str>, record: &mut Record) -> Vec<Socket<'a>> {
    record.add_faults(survey);
    let mut sockets = Vec::new();
    for nic in &survey.nics {
        match open_one(nic, verbs, sockets.len()) {
            Ok(socket) => {
                record.add_rail(nic, socket.endpoint());
                sockets.push(socket);
            }
            Err(why) => record.add_untested(nic, why),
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
