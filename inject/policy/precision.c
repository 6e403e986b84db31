#include "inject/policy/precision.h"

#include <math.h>

enum { BLOCK_RECORDS = 64, USUAL_BLOCKS = 8, MEMORY_BLOCKS = 128, ROUND_BLOCKS = 16 };

/* No spread foretells a change that lasts, so no gap is more than this part of the run so far. */
enum { GAPS_IN_RUN = 32 };

#define STANDARD_ERROR 0.008

/* A shape with less of the GPU's time than this is allowed the error of one that has as much. */
#define LEAST_SHARE 0.01

/* A gap of x blocks adds x * x * squares to the variance of the total, and x * recent_ns to the
 * total. The variance may grow as fast as (STANDARD_ERROR * total)^2 does. */
static double need_of(const struct precision *precision, const struct spread *spread,
                      double total_ns) {
    double scale = fmax(1, LEAST_SHARE * precision->traced_ns / fmax(spread->traced_ns, 1));
    double block_records = fmax(precision->usual_records, BLOCK_RECORDS);
    double error = STANDARD_ERROR * scale;
    return spread->recent_squares /
           fmax(block_records * 2 * error * error * total_ns * spread->recent_ns, 1);
}

static void end_block(struct spread *spread, int64_t next_block) {
    double mean_ns = spread->block_ns / spread->block_launches;
    if (spread->usual_ns == 0)
        spread->usual_ns = mean_ns;
    double excess_ns = (mean_ns - spread->usual_ns) * spread->block_launches;
    double fading = exp((double)(spread->block - next_block) / MEMORY_BLOCKS);
    spread->recent_squares = (spread->recent_squares + excess_ns * excess_ns) * fading;
    spread->recent_ns = (spread->recent_ns + spread->block_ns) * fading;
    spread->usual_ns += (mean_ns - spread->usual_ns) / USUAL_BLOCKS;
    spread->block_launches = spread->block_ns = 0;
}

void precision_note(struct precision *precision, struct spread *spread, uint32_t correlation,
                    int64_t duration_ns, double total_ns) {
    /* The nodes of a graph share a correlation, and are traced together or not at all. */
    if (precision->records_left <= 0 && correlation != precision->last_correlation) {
        double records = (double)(BLOCK_RECORDS - precision->records_left);
        precision->usual_records += (records - precision->usual_records) / 2;
        /* Of many lengths, since blocks as long as a pattern's period would all be alike. */
        precision->records_left = BLOCK_RECORDS / 2 + precision->block * 37 % BLOCK_RECORDS;
        if (++precision->block % ROUND_BLOCKS == 0) {
            precision->last_need = precision->need;
            precision->need = 0;
        }
    }
    if (spread->block_launches > 0 && spread->block != precision->block) {
        end_block(spread, precision->block);
        precision->need = fmax(precision->need, need_of(precision, spread, total_ns));
    }
    precision->records_left--;
    precision->last_correlation = correlation;
    precision->traced_ns += (double)duration_ns;
    spread->block = precision->block;
    spread->block_launches++;
    spread->block_ns += (double)duration_ns;
    spread->traced_ns += (double)duration_ns;
}

int64_t precision_longest_gap(const struct precision *precision, int64_t launches) {
    double need = fmax(precision->need, precision->last_need);
    int64_t most = launches / GAPS_IN_RUN;
    return need * (double)most > 1 ? (int64_t)(1 / need) : most;
}
