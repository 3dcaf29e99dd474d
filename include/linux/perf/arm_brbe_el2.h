/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Branch Record Buffer Extension: the bits that boot code, KVM and the driver share.
 */
#ifndef __LINUX_PERF_ARM_BRBE_EL2_H
#define __LINUX_PERF_ARM_BRBE_EL2_H

#include <linux/bits.h>

#define BRBCR_ELx_E0BRE		BIT(0)
#define BRBCR_ELx_ExBRE		BIT(1)
#define BRBCR_ELx_CC		BIT(3)
#define BRBCR_ELx_MPRED		BIT(4)
#define BRBCR_ELx_TS_VIRTUAL	BIT(5)
#define BRBCR_ELx_FZP		BIT(8)
#define BRBCR_ELx_ERTN		BIT(22)
#define BRBCR_ELx_EXCEPTION	BIT(23)

/* Fine-grained traps: EL1 reaches the buffer only while these are set. */
#define HDFGRTR_EL2_BRBE	GENMASK(61, 59)	/* nBRBDATA, nBRBCTL, nBRBIDR */
#define HDFGWTR_EL2_BRBE	GENMASK(61, 60)	/* nBRBDATA, nBRBCTL */
#define HFGITR_EL2_BRBE		GENMASK(56, 55)	/* nBRBIALL, nBRBINJ */

#endif /* __LINUX_PERF_ARM_BRBE_EL2_H */
