target_sources(wgd_wgctl PRIVATE
  diagnose.c doctor.c examination.c findings.c forwarding.c probe.c target.c)
