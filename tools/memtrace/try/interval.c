#include "tools/memtrace/try/interval.h"

#include <math.h>

enum {
    BISECTIONS = 40
};

void mt_series_add(mt_series *series, double value)
{
    double distance = value - series->mean;
    series->mean += distance / (double)++series->count;
    series->squares += distance * (value - series->mean);
}

/* The probability that |t| is under sqrt(degrees) * tan(angle). For whole degrees of freedom it is
 * a finite series in the angle's cosine. */
static double central_probability(size_t degrees, double angle)
{
    double cosine = cos(angle);
    double term = degrees % 2 ? cosine : 1;
    double sum = 0;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double mt_student_quantile(size_t degrees, double tail)
{
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (central_probability(degrees, middle) < 1 - 2 * tail)
            low = middle;
        else
            high = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

double mt_series_half_width(const mt_series *series, double tail)
{
    size_t degrees = series->count - 1;
    return mt_student_quantile(degrees, tail) *
           sqrt(series->squares / (double)degrees / (double)series->count);
}
