// d3-flame-graph comes without types. This is the part of it that the page uses.
declare module "d3-flame-graph" {
    export interface Frame<T> {
        data: T;
        parent: Frame<T> | null;
        children?: Frame<T>[];
        depth: number;
        /** Its edges, as shares of the width. */
        x0: number;
        x1: number;
        descendants(): Frame<T>[];
    }
    export interface Chart<T> {
        (selection: unknown): void;
        width(pixels: number): this;
        cellHeight(pixels: number): this;
        inverted(rootOnTop: boolean): this;
        minFrameSize(pixels: number): this;
        transitionDuration(milliseconds: number): this;
        resetHeightOnZoom(reset: boolean): this;
        tooltip(tip: () => void): this;
        onClick(handler: (frame: Frame<T>) => void): this;
        setColorMapper(colour: (frame: Frame<T>) => string): this;
        zoomTo(frame: Frame<T>): void;
    }
    export default function flamegraph<T>(): Chart<T>;
}
