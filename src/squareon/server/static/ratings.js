// Stores ratings in this browser, one entry each, so that two tabs cannot overwrite each other's.
// The key is "squareon.label.v1 SHA256 RATER", and the value is { sha256, file, rater, label }.

const PREFIX = "squareon.label.v1 ";

/** As in `squareon evaluate`, the letter case and Unicode form of a rater's name do not count. */
export const foldRater = (rater) => rater.normalize("NFKC").toUpperCase().toLowerCase();

const getStorageKey = ({ sha256, rater }) => `${PREFIX}${sha256} ${rater.toLowerCase()}`;
const getIndexKey = ({ sha256, rater }) => `${sha256} ${foldRater(rater)}`;

let index = null;
addEventListener("storage", () => (index = null));

function getIndex() {
  const parseEntries = () =>
    Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).sort().map((key) => JSON.parse(localStorage.getItem(key)));
  return (index ??= new Map(parseEntries().map((rating) => [getIndexKey(rating), rating])));
}

export const listRatings = () => [...getIndex().values()];

export const findRating = (sha256, rater) => getIndex().get(getIndexKey({ sha256, rater }));

export function saveRating(rating) {
  const previous = findRating(rating.sha256, rating.rater);
  localStorage.setItem(getStorageKey(rating), JSON.stringify(rating)); // throws if the storage is full
  if (previous && getStorageKey(previous) !== getStorageKey(rating)) localStorage.removeItem(getStorageKey(previous));
  getIndex().set(getIndexKey(rating), rating);
}

export function deleteRating(rating) {
  localStorage.removeItem(getStorageKey(rating));
  getIndex().delete(getIndexKey(rating));
}

/** The ratings of `photos`, by hash, with each photo's present name. */
export function selectRatings(photos) {
  const names = new Map(photos.map(({ record, name }) => [record.sha256, name]));
  return listRatings()
    .filter(({ sha256 }) => names.has(sha256))
    .map((rating) => ({ ...rating, file: names.get(rating.sha256) }));
}
