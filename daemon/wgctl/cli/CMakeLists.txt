target_sources(wgd_wgctl PRIVATE command.c fields.c qr.c screen.c)
