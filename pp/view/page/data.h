/*
 * What the HTML page shows, as JSON. Only the page reads it, so its shape may change. Tables are
 * objects of parallel arrays, and -1 is no index.
 *
 *   title, facts[], warnings[], notes[], events[], isWallTime[], isTime[], threshold, hasStacks,
 *   hasCode, groupsArePaths
 *   slices     start, end: in ms since the epoch, in order
 *   marks[]    text, start, end
 *   nodes      back (how far before it its parent is; 0 in a root), function, inlined
 *   functions  name, kind, image, file, line, isOwn. Applications, "[truncated]" and,
 *              without stacks, images are functions of the kind "group"
 *   samples    subject, slice, count, weight; and the table "subjects": node, event, lane, state,
 *              location, inlinedDepth (how many of its innermost nodes are inlined), ownLines,
 *              callLines (links in sourceLines)
 *   oldSamples the same, or null
 *   comparison comparesTimes, whyNoTimes, oldScale, newScale, oldText, newText, scaling, oldSlices;
 *              only with oldSamples
 *   sourceLines
 *              by place: function, file, line. By link of a chain: place, and back, which leads to
 *              the link of its caller. Only the hot functions have places
 *   lanes[]    name, pool, tid, threads, isIdle; none in a comparison
 *   locations  file, line, listing, instruction: only in the hot functions
 *   images[]   path, hasLines, whyNoCode
 *   files[]    path, problem, lines (the text by number, near the samples)
 *   listings[] name, address[], text[], file[], line[]
 */
#ifndef PP_VIEW_PAGE_DATA_H
#define PP_VIEW_PAGE_DATA_H

#include "pp/view/view.h"

void op_html_data(const struct op_profile *profile, const struct op_view_options *options,
		  struct op_buffer *json);

#endif
