/* Clocks, and sleeping on a word that other processes share. */
#ifndef RR_OS_SLEEP_H
#define RR_OS_SLEEP_H

#include "base/base.h"

#define RRI_MICROSECOND INT64_C(1000)
#define RRI_MILLISECOND INT64_C(1000000)

int64_t rri_now(void);      /* monotonic nanoseconds */
int64_t rri_wall_now(void); /* nanoseconds since 1970 */

/* As rri_wall_now(), but a few milliseconds behind and several times as fast. */
int64_t rri_coarse_wall_now(void);

#define RRI_ALL_SLEEPERS UINT32_MAX

/* Sleeps while `word` holds `value`, for at most `ns`. True if the whole time passed. A wake-up
 * ends the sleep if the two have one of their `groups` in common. Those are bits. */
bool rri_sleep_on(const _Atomic uint32_t *word, uint32_t value, int64_t ns, uint32_t groups);
void rri_wake(_Atomic uint32_t *word, uint32_t groups);

/* One pause in a spin loop. */
RRI_INLINE void rri_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
