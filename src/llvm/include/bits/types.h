/* The types that several headers share. */
#pragma once
#include <stddef.h>
#include <sys/cdefs.h>

typedef int ssize_t;
typedef long off_t;
