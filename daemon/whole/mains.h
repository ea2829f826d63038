/* What the two programs' main() are called in the one. */
#pragma once

int wgd_main(int argc, char **argv);
int wgctl_main(int argc, char **argv);
