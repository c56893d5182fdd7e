"""What travels between processes: the domain types, their encoding and the sockets."""
