// A strip of bars, each one pixel wide. A view has some hundred thousand, and a canvas takes much
// longer to fill as many rectangles than to copy one image.

const OPAQUE = 255;
const sheet = document.createElement("canvas");
const sheetPen = /** @type {CanvasRenderingContext2D} */ (sheet.getContext("2d"));
/** @type {Map<string, number>} */
const known = new Map();
/** All strips share these pixels, so one must be drawn before the next is begun. */
let image = new ImageData(1, 1);

/**
 * Red in the lowest byte, as in the pixels of an image.
 * @param {string} colour one that is opaque
 */
export function rgbOf(colour) {
    let rgb = known.get(colour);
    if (rgb === undefined) {
        sheetPen.fillStyle = colour;
        const hex = parseInt(sheetPen.fillStyle.slice(1), 16);
        rgb = (hex >> 16) | (hex & 0xff00) | ((hex & 0xff) << 16);
        known.set(colour, rgb);
    }
    return rgb;
}

/**
 * @param {number} below a pixel
 * @param {number} rgb
 * @param {number} strength from 0 to 1
 */
function over(below, rgb, strength) {
    const left = ((below >>> 24) / OPAQUE) * (1 - strength);
    const alpha = ((strength + left) * OPAQUE + 0.5) << 24;
    if (!left) return alpha | rgb;
    const share = ((256 * left) / (strength + left)) | 0;
    const redAndBlue = Math.imul(below & 0xff00ff, share) + Math.imul(rgb & 0xff00ff, 256 - share);
    const green = (below & 0xff00) * share + (rgb & 0xff00) * (256 - share);
    return alpha | ((redAndBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

export class Bars {
    #isEmpty = true;

    /**
     * @param {number} width
     * @param {{top: number, height: number}} strip
     */
    constructor(width, { top, height }) {
        this.width = width;
        this.top = top;
        this.height = height;
        /** Of the image, which has those of the screen. */
        this.lines = Math.max(Math.round(height * devicePixelRatio), 1);
        if (image.width !== width || image.height < this.lines) {
            image = new ImageData(width, this.lines);
            sheet.width = width;
            sheet.height = this.lines;
        }
        this.pixels = new Int32Array(image.data.buffer, 0, width * this.lines).fill(0);
    }

    /**
     * @param {number} x
     * @param {number} from the bottom of the strip
     * @param {number} height
     * @param {number} rgb
     * @param {number} strength from 0 to 1
     */
    add(x, from, height, rgb, strength) {
        const { pixels, width, lines } = this;
        const linesForPixel = lines / this.height;
        const bottom = lines - from * linesForPixel;
        const top = Math.max(bottom - height * linesForPixel, 0);
        const plain = over(0, rgb, strength);
        this.#isEmpty = false;
        for (let line = top | 0, at = line * width + x; line < bottom; line++, at += width) {
            const isWhole = line >= top && line + 1 <= bottom;
            const covered = isWhole ? 1 : Math.min(bottom, line + 1) - Math.max(top, line);
            pixels[at] = isWhole && !pixels[at] ? plain : over(pixels[at], rgb, strength * covered);
        }
    }

    /** @param {CanvasRenderingContext2D} pen */
    draw(pen) {
        if (this.#isEmpty) return;
        const { width, lines } = this;
        sheetPen.putImageData(image, 0, 0, 0, 0, width, lines);
        pen.imageSmoothingEnabled = false;
        pen.drawImage(sheet, 0, 0, width, lines, 0, this.top, width, this.height);
    }
}
