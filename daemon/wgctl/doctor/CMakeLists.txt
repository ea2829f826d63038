target_sources(wgd_wgctl PRIVATE
  check.c doctor.c
  core/findings.c
  peers/diagnose.c peers/examination.c peers/forwarding.c peers/probe.c peers/target.c)
