target_sources(wgd_wgctl PRIVATE add.c applicant.c client_plan.c list.c new.c set.c)
