target_sources(wgd_monitor PRIVATE
  firewall.c from_hooks.c intent.c interface.c item.c keeper.c made.c marks.c mtu.c
  notices.c pass.c plan.c survey.c)
