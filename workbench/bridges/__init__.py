"""Optional links to other frameworks. Nothing else imports them until they are asked for."""
