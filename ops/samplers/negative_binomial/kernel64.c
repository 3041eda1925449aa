/* A Poisson count whose rate is a gamma variate of alpha = n and scale (1 - p) / p.
 *
 * How often a Poisson try accepts depends on its rate, so retries must keep the gamma variate. */
#include "../chained_gamma.h"
#include "../poisson_law.h"
#include "params.h"

#define SB_OP "negative_binomial"
#define SB_OP_FLAGS SB_OP_WIDE

/* As scaled_gamma, but the scale alone could overflow. */
SB_INLINE sb_real rate_of(gamma_draw draw, sb_real p) {
    const sb_real half = exp_of_fade(draw, -0.5);
    return (draw.body * half * (1 - p)) * (half / p);
}

SB_INLINE void draw_row(sb_chain *chain) {
    const sb_real n = sb_chain_arg(chain, N, 0), p = sb_chain_arg(chain, P, 0);
    const sb_real rate = rate_of(draw_gamma(chain, 0, n), p);
    chain->args.valid &= rate <= 0x1p62;
    sb_mask pending = chain->args.valid;
    const poisson_law law = poisson_of(sb_select(pending, rate, sb_const(0)));
    sb_word count = sb_splat_word(0);
    for (int attempt = 0; sb_chain_goes_on(chain, pending, attempt); attempt++) {
        sb_word words[SB_PER_BLOCK], tried;
        sb_chain_draw(chain, 0, attempt, GAMMA_SUB_DRAWS, words);
        const sb_mask accepted = try_poisson(&law, words, &tried);
        count = select_word(pending & accepted, tried, count);
        pending &= sb_not(accepted);
    }
    chain->args.valid &= count <= sb_largest_integer(chain->args.type);
    sb_chain_write(chain, 0, sb_integer_result(count));
}

#include SB_DRIVER(chain)
