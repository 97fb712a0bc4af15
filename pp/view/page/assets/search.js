// @ts-check
/* Which functions a search finds. It looks at names as they are displayed, so that each match can be seen. */
/* global foldName */
/* exported findFunctions */

/**
 * "f<…>(…)" may also be typed as "f<...>(...)" or "f<>()".
 * @param {string} text
 */
const plainForm = text => text.toLowerCase().replace(/…|\.\.\./g, "");

/**
 * @param {string} search
 * @returns {{test: (name: string) => boolean, hasBrackets: boolean}}
 */
function parseSearch(search) {
  if (search.length > 2 && search.startsWith("/") && search.endsWith("/")) {
    const pattern = new RegExp(search.slice(1, -1));

    return { test: name => pattern.test(name), hasBrackets: /<|\\\(/.test(search) };
  }

  const wanted = plainForm(search.trim());

  return { test: name => plainForm(name).includes(wanted), hasBrackets: /[<(]/.test(search) };
}

/**
 * Returns a flag for each function. It throws if a regular expression is invalid.
 * @param {PageProfile} profile
 * @param {string} search
 */
function findFunctions(profile, search) {
  const { test, hasBrackets } = parseSearch(search);
  const names = profile.functions.name;

  // The folded name still has its "std::".
  const displayed = names.map((name, id) => {
    const short = profile.shortNameOf(id);

    return profile.isFunction(id) && (test(short) || (short !== name && test(foldName(name))));
  });

  if (displayed.includes(true) || !hasBrackets)
    return displayed;

  // It spells out template arguments or parameters, as a name pasted from a text report does.
  return names.map((name, id) => profile.isFunction(id) && test(name));
}
